"""How a fitted model appears in a notebook."""

from typing import Any


def model_html(model: Any) -> str:
    return str(model.rules()._repr_html_())
