"""SciPy and scikit-learn on `warpsmith.array`. test_python_processes.py runs this with SCIPY_ARRAY_API set."""

import numpy as np
import pytest
import sklearn
from scipy import integrate, special, stats
from scipy.spatial.transform import Rotation
from sklearn import linear_model, metrics, naive_bayes, preprocessing
from sklearn.metrics import pairwise

import warpsmith.array as xp

X = np.random.default_rng(0).normal(size=(20, 5))
LABELS = np.random.default_rng(1).integers(0, 3, 20)

CLIENTS = {
    "softmax": lambda x, y: special.softmax(x, axis=1),
    "logsumexp": lambda x, y: special.logsumexp(x, axis=0),
    "weighted logsumexp": lambda x, y: special.logsumexp(x, b=x, return_sign=True)[0],
    "zscore": lambda x, y: stats.zscore(x, axis=1, ddof=1),
    "skew": lambda x, y: stats.skew(x),
    "entropy": lambda x, y: stats.entropy(x * x),
    "pearsonr": lambda x, y: stats.pearsonr(x, x * x).statistic,
    "quantile": lambda x, y: stats.quantile(x, 0.3),
    "rankdata": lambda x, y: stats.rankdata(x, axis=0),
    "cumulative_trapezoid": lambda x, y: integrate.cumulative_trapezoid(x),
    "Rotation": lambda x, y: Rotation.from_rotvec(x[:, :3]).as_matrix(),
    "MinMaxScaler": lambda x, y: preprocessing.MinMaxScaler(clip=True).fit(x).transform(x * 2),
    "StandardScaler": lambda x, y: preprocessing.StandardScaler().fit_transform(x),
    "PolynomialFeatures": lambda x, y: preprocessing.PolynomialFeatures().fit_transform(x),
    "rbf_kernel": lambda x, y: pairwise.rbf_kernel(x, x[:3], gamma=0.3),
    "rbf_kernel of one array": lambda x, y: pairwise.rbf_kernel(x),
    "cosine_similarity": lambda x, y: pairwise.cosine_similarity(x),
    "confusion_matrix": lambda x, y: metrics.confusion_matrix(y, y[::-1]),
    "GaussianNB": lambda x, y: naive_bayes.GaussianNB().fit(x, y).predict_proba(x),
    "LogisticRegression": lambda x, y: linear_model.LogisticRegression().fit(x, y).predict(x),
}


@pytest.mark.parametrize("dtype, tolerance", [(np.float64, 1e-12), (np.float32, 2e-5)])
@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_gives_our_array_with_the_values_that_it_gives_for_numpys(name, dtype, tolerance):
    with sklearn.config_context(array_api_dispatch=True):
        expected = CLIENTS[name](X.astype(dtype), LABELS)
        ours = CLIENTS[name](xp.asarray(X, dtype=dtype), xp.asarray(LABELS))
    # With NumPy's arrays, Rotation always works in float64.
    assert (type(ours), ours.dtype) == (xp.Array, dtype if name == "Rotation" else expected.dtype)
    np.testing.assert_allclose(np.asarray(ours), expected, rtol=tolerance, atol=tolerance)
