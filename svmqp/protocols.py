"""What a solve and a solution may ask of a formulation."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from svmqp.core.arrays import Floats, Matrix
from svmqp.core.columns import Names
from svmqp.core.point import Point
from svmqp.core.qp import QPResult
from svmqp.core.space import Space
from svmqp.program.margins import Margins
from svmqp.solvers.exact import Step
from svmqp.solvers.reduction import Outcome, Reduction


class Formulation(Protocol):
    """A stated problem. :class:`svmqp.Problem` documents each member."""

    X: Matrix
    kernel: Any
    feature_names: Names | None
    row_index: Any
    weights: Floats
    offset: float
    target_kind: ClassVar[str]

    @property
    def margins(self) -> Margins: ...

    @property
    def reduction(self) -> Reduction: ...

    @property
    def sides(self) -> Floats: ...

    @property
    def may_have_no_optimum(self) -> bool: ...

    def unit(self, point: Point, terms: Callable[[], float]) -> float: ...

    def precheck(self, space: Space) -> None: ...

    def search(self, space: Space, step: Step, start: Floats | None, level: float) -> Outcome: ...

    def easier(self) -> Iterator[Formulation]: ...

    def extra_residuals(self, values: Floats) -> dict[str, float]: ...

    def textbook(self, form: str | None) -> Any: ...

    def qp_point(self, solution: Any, form: str | None) -> QPResult: ...

    def predictions(self, solution: Any, f: Floats) -> NDArray[Any]: ...

    def scalars(self, solution: Any) -> Mapping[str, float]: ...

    def margin_height(self, solution: Any) -> float: ...

    def caution(self, solution: Any) -> str: ...

    def describe(self) -> str: ...
