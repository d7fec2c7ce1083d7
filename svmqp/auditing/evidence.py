"""The records that a report is made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from svmqp.auditing.units import Verdict
from svmqp.core.arrays import Floats

#: Starts the words of a cause that is an alternative to the one before it.
OR_ELSE = "Or else: "


@dataclass(frozen=True)
class Cause:
    """Why a candidate is off."""

    #: A stable name, such as ``"b_sign"``.
    name: str
    words: str


@dataclass(frozen=True)
class Fault:
    """Something wrong with the model itself, whatever its coefficients are."""

    finding: str
    cause: Cause
    verdict: Verdict = "fail"


@dataclass(frozen=True)
class Offender:
    """A training row on which the candidate is off."""

    row: int
    #: The condition that it breaks, in words.
    condition: str
    #: By what share it does, to be compared with ``tol``.
    size: float
    #: Its multiplier, if the candidate has multipliers.
    alpha: float | None
    #: The candidate's f there, and the optimum's.
    f: float
    optimal_f: float | None


@dataclass(frozen=True, eq=False)
class Rows:
    """The candidate on each training row of the problem, in the problem's own scale."""

    #: α, or α − α* in regression. None if only w was given.
    alpha: Floats | None
    f: Floats
    #: y·f for classes, y − f in regression, and f for one class.
    margin: Floats
    #: The share by which the row breaks its bounds or the KKT conditions; 0 without multipliers.
    violation: Floats
    #: f less the nearest optimal function, as a share of ``unit``. None if that is unknown.
    error: Floats | None
    #: What an error in the row's f is a share of.
    unit: Floats


@dataclass(frozen=True)
class Measures:
    """How far off the candidate is. A measure that does not apply, or is unknown, is None."""

    #: The largest error in f on the training rows, each as a share of its row's unit.
    decision_error: float | None = None
    #: The unit of the row that has that error.
    unit: float | None = None
    #: The greatest less the least optimal f, which no unit exceeds. Where f is constant, the
    #: margin's height or the targets' spread.
    spread: float | None = None
    #: ‖w − w*‖ in feature space, and that as a share of ‖w*‖.
    w_error: float | None = None
    relative_w_error: float | None = None
    #: The candidate's b, or the best one for it if it gave none.
    b: float | None = None
    b_interval: tuple[float, float] | None = None
    #: Each constraint's residual. Those on multipliers are shares of the multipliers' units.
    feasibility: Mapping[str, float] = field(default_factory=dict)
    #: The worst breach of complementary slackness, as a share of its row's unit.
    kkt: float | None = None
    #: The candidate's primal objective, the optimal one, and the excess as a share of that.
    objective: float | None = None
    optimal_objective: float | None = None
    excess_objective: float | None = None
    #: The candidate's dual objective, and (primal − dual) / abs(primal).
    dual_objective: float | None = None
    gap: float | None = None
    #: The training rows that the candidate and the nearest optimum put in different classes.
    predictions_differ: int | None = None
