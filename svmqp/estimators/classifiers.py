"""The classifiers with a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.metaestimators import available_if

from svmqp.core import checks
from svmqp.core.arrays import EPS, Floats, Ints, Matrix
from svmqp.core.errors import InputError
from svmqp.estimators import inputs
from svmqp.estimators.base import Training
from svmqp.estimators.calibration import calibrate, folds_of, with_weight
from svmqp.estimators.kernel_machine import KernelMachine
from svmqp.estimators.multiclass import Multiclass
from svmqp.estimators.parts import Solved
from svmqp.estimators.probabilities import Sigmoids
from svmqp.formulations.base import Problem
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.nu_classification import NuClassification
from svmqp.kernels.functions import Kernel

#: A ν within this share of its limit differs from it by rounding only.
NU_ROUNDING = 2 * EPS


@dataclass(eq=False, repr=False, kw_only=True)
class KernelClassifier(Multiclass, KernelMachine):
    """Base of ``SVC`` and ``NuSVC``."""

    class_weight: Any = None
    decision_function_shape: str = "ovr"
    multi_class: str = "ovo"
    probability: bool | str = "deprecated"
    n_jobs: int | None = None
    # No effect: ties are always broken, and nothing is random.
    break_ties: bool = False
    random_state: Any = None

    def _has_probabilities(self) -> bool:
        return self.probability != "deprecated" and inputs.switch(self.probability, "probability")

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Platt's probabilities, coupled over the pairs of classes. Needs ``probability=True``."""
        if (calibrated := getattr(self, "_calibrated", None)) is None:
            raise self._not_fitted(" with probability=True")
        if not isinstance(calibrated, Sigmoids):  # release 0.1.0 saved a CalibratedClassifierCV
            return np.asarray(calibrated.predict_proba(inputs.new_rows(self, X)))
        return np.asarray(self._values(X, calibrated))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of :meth:`predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    def _target(self, y: Any, n: int, weights: Floats | None) -> Ints:
        shapes = ("ovr",) if self.multi_class == "ovr" else ("ovr", "ovo")
        checks.choice(self.decision_function_shape, "decision_function_shape", shapes)
        return super()._target(y, n, weights)

    def _layout(self, data: Training) -> tuple[Ints, Floats, Ints]:
        """LIBSVM's: support vectors go by class, with a row for each class that theirs meets."""
        codes, k = data.y, len(self.classes_)
        solutions: list[Any] = self.solutions_
        used = np.zeros(len(codes), dtype=bool)
        for kept in solutions:
            used[kept.support] = True
        support = used.nonzero()[0]
        support = support[codes[support].argsort(kind="stable")]
        column = np.empty(len(codes), dtype=np.intp)
        column[support] = np.arange(len(support))
        coef = np.zeros((k - 1 if self._by_pairs else k, len(support)))
        pairs = self._pairs()
        for row, kept in enumerate(solutions):
            place: Any = row
            if self._by_pairs:
                i, j = next(pairs)
                place = np.where(codes[kept.support] == i, j - 1, i)
            coef[place, column[kept.support]] = kept.scale * kept.support_coef
        return support, coef, np.bincount(codes[support], minlength=k)

    def _kernel_sums(self, X: Matrix) -> Floats:
        """Each support vector meets each new row once, however many pairs it serves."""
        k = len(self.classes_)
        if k == 2 or not self._by_pairs:
            return super()._kernel_sums(X)
        by_class = self._sums_between(X, [0, *self.n_support_.cumsum().tolist()])
        by_pair = np.empty((self._count(), X.shape[0]))
        for i, pairs in self._led_pairs():
            np.add(by_class[i, :, i:].T, by_class[i + 1 :, :, i], out=by_pair[pairs])
        return by_pair.T

    def _publish(self, data: Training, solved: list[Solved]) -> None:
        super()._publish(data, solved)
        self.n_iter_ = np.array([part.iterations for part in solved], dtype=np.int32)
        self._calibrated: Any = calibrate(self, data) if self._has_probabilities() else None


@dataclass(eq=False, repr=False, kw_only=True)
class SVC(KernelClassifier):
    """Support vector classification: :class:`svmqp.KernelDual` for each pair of classes.

    Parameters
    ----------
    C : float
        The price of slack. ``inf`` gives the hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
        A callable maps two sets of rows, which may be any objects, to their Gram block.
    degree : int
        The polynomial kernel's degree.
    gamma : {"scale", "auto"} or float
        "scale" is 1 / (d · variance of X), with rows counted by weight. "auto" is 1 / d.
    coef0 : float
        The constant term in the polynomial and sigmoid kernels.
    repair : {"clip", "flip"}, optional
        Replace an indefinite kernel, which is otherwise refused, by :func:`svmqp.repair_kernel`
        on the rows of each fit.
    class_weight : dict or "balanced", optional
        Multiplies C by class. A class whose weight is 0 is left out of ``classes_``.
    multi_class : {"ovo", "ovr"}
        One problem for each pair of classes, or for each class against the rest.
    decision_function_shape : {"ovr", "ovo"}
        One column for each class, or for each pair.
    probability : bool
        Also fit Platt's sigmoids, for ``predict_proba``.
    warm_start : bool
        Keep the whole solutions, data included, and start the next fit from them.
    n_jobs : int, optional
        How many problems joblib solves at once.
    tol : float
        A fit goes to rounding level wherever it can. Where it cannot, its certificate must be
        within this tolerance, and says what was reached. Below 10⁻⁹ it counts as 10⁻⁹.
    time_limit : float, optional
        Seconds for the whole fit, after which it raises :class:`svmqp.NotCertifiedError`.
    shrinking, cache_size, verbose, max_iter, break_ties, random_state
        Accepted, with no effect.

    Attributes
    ----------
    solutions_ : list of FittedSolution
        The certified optimum of each problem.
    kernel_ : kernel
        The kernel that was used, with γ as a number.
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_
        As in scikit-learn.

    Examples
    --------
    >>> from svmqp.estimators import SVC
    >>> model = SVC(kernel="linear", C=float("inf")).fit([[0], [2], [6]], ["a", "b", "c"])
    >>> model.predict([[0.9], [3.9], [4.1]]).tolist()
    ['a', 'b', 'c']
    >>> [round(solution.margin, 9) for solution in model.solutions_]
    [1.0, 3.0, 2.0]
    """

    C: float = 1.0

    def _problem(self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel) -> Problem:
        return KernelDual(X, y, C=self.C, kernel=kernel, sample_weight=weights)


@dataclass(eq=False, repr=False, kw_only=True)
class NuSVC(KernelClassifier):
    """ν-classification: :class:`svmqp.NuClassification`, reported as f/ρ as in LIBSVM.

    The other parameters and the attributes are those of :class:`SVC`.

    Parameters
    ----------
    nu : float
        At most this share of each problem's rows is inside the margin, and at least this
        share are support vectors. A ν above twice the smaller class's share in any problem, or in
        any fold that ``probability=True`` fits, is refused.
    class_weight : dict or "balanced", optional
        ν picks C = 1/ρ without regard to these weights, which then multiply C by class.

    Examples
    --------
    >>> from svmqp.estimators import NuSVC
    >>> NuSVC(nu=0.25, kernel="linear").fit([[-4], [-2], [2], [4]], [0, 0, 1, 1]).coef_
    array([[0.5]])
    """

    nu: float = 0.5

    def _target(self, y: Any, n: int, weights: Floats | None) -> Ints:
        codes = super()._target(y, n, weights)
        samples = [(codes, weights)]
        if self._has_probabilities():
            fold = folds_of(with_weight(codes, weights))
            samples += [(np.where(fold == k, -1, codes), weights) for k in range(fold.max() + 1)]
        if self._count() * len(samples) > 1:  # a single problem names its own limit
            self._require_feasible([x for sample in samples for x in self._limits(*sample)])
        return codes

    def _limits(self, codes: Ints, weights: Floats | None) -> list[float]:
        """Each problem's largest ν on these rows."""
        totals = np.bincount(codes + 1, weights)[1:]
        pairs = (totals[[i, j]] for i, j in self._pairs())
        rests = (np.array([total, totals.sum() - total]) for total in totals)
        return [_largest_nu(sides) for sides in (pairs if self._by_pairs else rests)]

    def _require_feasible(self, limits: list[float]) -> None:
        nu = checks.number(self.nu, "nu", above=0, at_most=1)
        if exceeded := sum(nu > limit * (1 + NU_ROUNDING) for limit in limits):
            folds = ", counting those of the calibration folds" if self._has_probabilities() else ""
            raise InputError(
                f"nu = {nu:g} is infeasible for {exceeded} of the {len(limits)} two-class "
                f"problems{folds}. Any nu up to {min(limits)!r} is feasible for all.",
                argument="nu",
                value=nu,
                largest=min(limits),
            )

    def _problem(self, X: Matrix, y: Any, weights: Floats | None, kernel: Kernel) -> Problem:
        return NuClassification(X, y, nu=self.nu, kernel=kernel, sample_weight=weights)

    def _reweighted(
        self, X: Matrix, y: Any, weights: Floats | None, factors: Floats, kernel: Kernel
    ) -> Problem:
        # As row weights they could only cap α: both classes' multipliers still add up to νn/2.
        unweighted = self._problem(X, y, weights, kernel)
        if (factors == 1).all():
            return unweighted
        C = 1 / unweighted.solve(tol=self._tol()).rho
        return KernelDual(X, y, C=C, kernel=kernel, sample_weight=factors * unweighted.weights)


def _largest_nu(totals: NDArray[Any]) -> float:
    return float(2 * totals.min() / totals.sum())
