"""The shared linear model finds what scikit-learn finds, and takes offsets too."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import ElasticNet, LogisticRegression

from graphstack.errors import GraphstackError
from graphstack.models.linear import fit_linear

RANDOM = np.random.default_rng(0)
COLUMNS = RANDOM.normal(size=(200, 6)) * (RANDOM.random((200, 6)) < 0.5) * [1, 1, 30, 1, 1, 0]
SIGNAL = COLUMNS @ [1.5, -1, 0.02, 0, 0, 0] + RANDOM.normal(size=200)
WEIGHTS = RANDOM.integers(0, 4, 200).astype(float)
FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_array])


@FORMS
@pytest.mark.parametrize(("link", "cuts"), [("logistic", [0.5]), ("softmax", [-1, 1])])
@pytest.mark.parametrize("intercept", [True, False])
def test_classes_get_the_weights_of_logistic_regression(form, link, cuts, intercept):
    y = np.digitize(SIGNAL, cuts)
    ours = fit_linear(form(COLUMNS), y, link, weights=WEIGHTS, l2=2, intercept=intercept)
    theirs = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-10, fit_intercept=intercept)
    theirs.fit(COLUMNS, y, WEIGHTS)
    assert ours.coefficients == pytest.approx(theirs.coef_.T, abs=1e-5)
    assert ours.intercept == pytest.approx(theirs.intercept_, abs=1e-5)


@FORMS
@pytest.mark.parametrize("unit", [1, 1e6])
def test_amounts_get_the_weights_of_the_elastic_net_and_exact_zeros(form, unit):
    y = (SIGNAL + 100) * unit
    ours = fit_linear(form(COLUMNS), y, "identity", l1=30 * unit, l2=10)
    theirs = ElasticNet(alpha=40 / 200, l1_ratio=0.75, tol=1e-12).fit(COLUMNS, y / unit)
    assert ours.coefficients[:, 0] / unit == pytest.approx(theirs.coef_, abs=1e-6)
    assert (ours.coefficients[:, 0] == 0).tolist() == [False] * 3 + [True] * 3
    assert ours.scores(COLUMNS)[:, 0] / unit == pytest.approx(theirs.predict(COLUMNS), abs=1e-5)


def test_with_offsets_and_a_penalty_for_each_column_no_step_lowers_the_loss():
    y, offset, l1 = SIGNAL > 0, COLUMNS[:, 0] * 3, np.array([0, 2, 2, 50, 50, 1])
    model = fit_linear(COLUMNS, y, "logistic", offset=offset, l1=l1, l2=0)
    errors = expit(model.scores(COLUMNS)[:, 0] + offset) - y
    gradient, found = COLUMNS.T @ errors, model.coefficients[:, 0]
    assert errors.sum() == pytest.approx(0, abs=1e-4)
    assert gradient[:3] == pytest.approx(-l1[:3] * np.sign(found[:3]), abs=1e-3)
    assert (np.abs(gradient[3:]) < l1[3:]).all() and not found[3:].any()
    again = fit_linear(COLUMNS, y, "logistic", offset=offset, l1=l1, l2=0, start=model)
    assert again.coefficients == pytest.approx(model.coefficients, abs=1e-6)


def test_with_no_columns_the_intercept_is_the_base_rate():
    model = fit_linear(np.empty((4, 0)), [0, 0, 0, 1], "logistic")
    assert expit(model.intercept) == pytest.approx([0.25])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_infinite_value_is_refused():
    with pytest.raises(GraphstackError, match="did not settle"):
        fit_linear([[1.0], [np.inf]], [0, 1], "logistic")
