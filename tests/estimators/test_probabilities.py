import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from benchmarks.probabilities import compare
from svmqp.estimators import SVC
from svmqp.estimators.probabilities import Sigmoids, platt
from tests.estimators.samples import real


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
@pytest.mark.parametrize(
    "sizes", [[3] * 8, [1] + [3] * 7, [1] * 5, [1, 1], [1, 9], [2, 2]], ids=str
)
def test_classes_of_a_few_rows_get_their_own_rows(sizes, scheme):
    random, y = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    X = random.normal(size=(len(sizes), 32))[y] + 0.3 * random.normal(size=(len(y), 32))
    p = SVC(kernel="linear", probability=True, multi_class=scheme).fit(X, y).predict_proba(X)
    assert_array_equal(p.argmax(axis=1), y)
    assert_allclose(p.sum(axis=1), 1)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("size", [1, 3, 20, (1, 20)], ids=str)
def test_new_rows_score_better_than_in_scikit_learn(size):
    X, y = load_wine(return_X_y=True)
    ours, theirs = np.mean([compare(scale(X), y, size, "rbf", seed) for seed in range(4)], axis=0)
    assert (ours[1:] < theirs[1:]).all()  # log loss and Brier's score


def test_coupling_recovers_chances_that_agree():
    p, (i, j) = np.array([[0.5, 0.3, 0.15, 0.05]]), np.triu_indices(4, 1)
    assert_allclose(Sigmoids(np.ones(6), np.zeros(6), 4, True)(np.log(p[:, i] / p[:, j])), p)


def test_a_sigmoid_meets_platts_targets_and_never_turns_f_round():
    f, weights = np.array([3.0, 3.0, 7.0, 7.0, 7.0]), np.ones(5)
    slope, offset = platt(f, f > 5, weights)
    assert_allclose(expit(slope * f[[0, 2]] + offset), [1 / 4, 4 / 5], rtol=1e-6)
    assert platt(f, f < 5, weights)[0] == 0


def test_labels_that_are_noise_give_no_confidence():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(150, 30)), np.arange(150) % 3
    assert SVC(C=100, probability=True).fit(X, y).predict_proba(X).max() < 0.6


def test_a_precomputed_kernel_gives_the_same_probabilities():
    X, y = real("wine", 45)
    named, given = (SVC(kernel=name, probability=True) for name in ("linear", "precomputed"))
    expected = named.fit(X, y).predict_proba(X)
    assert_allclose(given.fit(X @ X.T, y).predict_proba(X @ X.T), expected, atol=1e-5)
