"""A conformance kit for SVM solvers.

``svmqp.testing.strategies`` needs Hypothesis, and :func:`parametrize_with_cases` needs pytest.
Both come with ``pip install svmqp[testing]``, and neither is imported before it is used.
"""

from importlib import import_module
from typing import Any

from svmqp.auditing.shrinking import shrink
from svmqp.auditing.snippet import to_code
from svmqp.testing.cases import Case, corpus
from svmqp.testing.commands import Command
from svmqp.testing.conformance import check_solver, parametrize_with_cases
from svmqp.testing.export import export_corpus
from svmqp.testing.planting import Planted, plant
from svmqp.testing.results import OUTCOMES, Result
from svmqp.testing.running import score
from svmqp.testing.scorecard import Scorecard
from svmqp.testing.tags import TAGS

__all__ = [
    "OUTCOMES",
    "TAGS",
    "Case",
    "Command",
    "Planted",
    "Result",
    "Scorecard",
    "check_solver",
    "corpus",
    "export_corpus",
    "parametrize_with_cases",
    "plant",
    "score",
    "shrink",
    "to_code",
]


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module(f"{__name__}.strategies")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
