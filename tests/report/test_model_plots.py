"""A report shows what a small model costs, and how a large one's score moves."""

import pytest
from small_cases import shop

import graphstack as gs
from graphstack.report.page import report


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "shown", "absent", "title"),
    [
        ({"max_rules": 3}, "#sizes", "#quantities", "AUC-ROC by size"),
        ({"trees": 5, "iterations": 0}, "#quantities", "#sizes", "The number of its orders"),
    ],
)
def test_the_plots_are_drawn_and_fit_a_phone(page, options, shown, absent, title):
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(report(gs.run(shop("churned", size=300), folds=2, **options)).html)
    assert page.locator(shown).is_visible() and not page.locator(absent).count()
    assert page.get_by_alt_text(title, exact=True).evaluate("image => image.naturalWidth") > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "against a usual" in page.inner_text("main")
