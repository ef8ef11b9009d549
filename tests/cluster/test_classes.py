"""The closed form of the leave-one-out error is that of really leaving each node out."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from lspool_cli.cluster.classes import PENALTIES, fit_ridge


def test_the_ridge_regression_agrees_with_scikit_learn():
    random, truth = np.random.default_rng(0), np.eye(3)[np.arange(18) % 3]
    x = random.normal(size=(25, 4)) + 2 * np.eye(4)[np.arange(25) % 3]
    models = [Ridge(penalty * 18 * x[:18].var(axis=0).mean()) for penalty in PENALTIES]
    guesses = [cross_val_predict(model, x[:18], truth, cv=LeaveOneOut()) for model in models]
    errors = [((guess - truth) ** 2).sum(axis=1).mean() for guess in guesses]
    fit = fit_ridge(x, np.arange(18), truth)
    assert fit.error == pytest.approx(min(errors))
    assert np.allclose(fit.scores, models[np.argmin(errors)].fit(x[:18], truth).predict(x), atol=1e-5)
