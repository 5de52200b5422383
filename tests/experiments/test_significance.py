import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from graphstack.experiments.significance import corrected_t_test, holm

DIFFERENCES = [0.02, 0.05, -0.01, 0.03, 0.04]


def test_without_overlap_it_is_the_paired_t_test():
    found, plain = corrected_t_test(DIFFERENCES, 0), stats.ttest_1samp(DIFFERENCES, 0)
    assert found.p == pytest.approx(plain.pvalue)
    assert (found.gain_low, found.gain_high) == pytest.approx(tuple(plain.confidence_interval()))


def test_overlap_divides_t_as_nadeau_and_bengio_say():
    t = stats.ttest_1samp(DIFFERENCES, 0).statistic / np.sqrt(1 + 5 * 40 / 60)
    assert corrected_t_test(DIFFERENCES, 40 / 60).p == pytest.approx(2 * stats.t.sf(t, 4))


def test_the_correction_keeps_false_findings_near_their_level():
    """The differences are test means of one sample of noise, so there is nothing to find."""
    random = np.random.default_rng(0)
    samples = random.normal(size=(300, 100))
    means = [[random.choice(each, 40, replace=False).mean() for _ in range(10)] for each in samples]
    corrected, plain = (
        np.mean([corrected_t_test(each, overlap).p < 0.05 for each in means])
        for overlap in (40 / 60, 0)
    )
    assert corrected < 0.09 < 0.3 < plain


def test_differences_with_no_spread_or_no_second_split():
    assert corrected_t_test([0, 0, 0], 0.5) == (0, 0, 0, 1)
    assert corrected_t_test([0.01] * 5, 0.5).p == stats.binomtest(5, 5).pvalue
    for found in (corrected_t_test([0.1, np.nan], 0.5), corrected_t_test([0.05, 0.15], None)):
        assert found.gain == pytest.approx(0.1)
        assert np.isnan(found.p)


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_is_the_step_down_procedure(values):
    ordered = sorted(values)
    expected = [
        min(1, max((len(values) - rank) * p for rank, p in enumerate(ordered) if p <= value))
        for value in values
    ]
    assert holm([np.nan, *values]) == pytest.approx([np.nan, *expected], nan_ok=True)
