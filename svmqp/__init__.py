"""Support vector machines as explicit quadratic programs, solved to a certified optimum."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from svmqp.certificate import Certificate
from svmqp.core.errors import (
    BudgetError,
    IndefiniteKernelError,
    InfeasibleError,
    InputError,
    NotCertifiedError,
    NotSeparableError,
    SVMQPError,
    TooLargeError,
    UnboundedError,
)
from svmqp.core.kkt import KKTResiduals
from svmqp.core.qp import QPResult
from svmqp.declared import Program, ProgramSolution, minimize
from svmqp.formulations.base import Problem
from svmqp.formulations.epsilon_svr import EpsilonSVR
from svmqp.formulations.general import GeneralProblem, GeneralSolution
from svmqp.formulations.joint import CrammerSinger, WestonWatkins
from svmqp.formulations.kernel_dual import KernelDual
from svmqp.formulations.l1_primal import L1Primal
from svmqp.formulations.maximal_margin import MaximalMargin
from svmqp.formulations.nu_classification import NuClassification
from svmqp.formulations.nu_regression import NuRegression
from svmqp.formulations.one_class import OneClass
from svmqp.formulations.penalized_primal import PenalizedPrimal
from svmqp.formulations.quantile_svr import QuantileSVR
from svmqp.formulations.rank_svm import RankSVM
from svmqp.formulations.slack_budget import SlackBudget
from svmqp.formulations.svdd import SVDD
from svmqp.kernels.decision import FittedFunction
from svmqp.kernels.functions import RBF, Linear, Polynomial, Precomputed, Sigmoid
from svmqp.program.objective import sum_squares
from svmqp.program.unknowns import Constant, Function, Variable
from svmqp.qp import QP, QPSolution
from svmqp.solution import Solution

if TYPE_CHECKING:  # for editors and type checkers, which do not run __getattr__
    from svmqp import estimators as estimators
    from svmqp import io as io
    from svmqp import study as study
    from svmqp import testing as testing
    from svmqp.analysis.proof import ProofError, prove_not_separable
    from svmqp.auditing import Report, audit, audit_estimator
    from svmqp.kernels.repair import repair_kernel
    from svmqp.kernels.strings import StringKernel
    from svmqp.study import compare, find_counterexample, solution_path, verify

#: Names that load their module on first use, so that importing svmqp stays light.
_LAZY = {
    "ProofError": "svmqp.analysis.proof",
    "prove_not_separable": "svmqp.analysis.proof",
    "Report": "svmqp.auditing",
    "audit": "svmqp.auditing",
    "audit_estimator": "svmqp.auditing",
    "StringKernel": "svmqp.kernels.strings",
    "repair_kernel": "svmqp.kernels.repair",
    "compare": "svmqp.study",
    "find_counterexample": "svmqp.study",
    "solution_path": "svmqp.study",
    "verify": "svmqp.study",
}
#: Left out of ``__all__``, where ``io`` would hide Python's own.
_SUBPACKAGES = ("estimators", "io", "study", "testing")

__all__ = [
    "QP",
    "RBF",
    "SVDD",
    "BudgetError",
    "Certificate",
    "Constant",
    "CrammerSinger",
    "EpsilonSVR",
    "FittedFunction",
    "Function",
    "GeneralProblem",
    "GeneralSolution",
    "IndefiniteKernelError",
    "InfeasibleError",
    "InputError",
    "KKTResiduals",
    "KernelDual",
    "L1Primal",
    "Linear",
    "MaximalMargin",
    "NotCertifiedError",
    "NotSeparableError",
    "NuClassification",
    "NuRegression",
    "OneClass",
    "PenalizedPrimal",
    "Polynomial",
    "Precomputed",
    "Problem",
    "Program",
    "ProgramSolution",
    "ProofError",
    "QPResult",
    "QPSolution",
    "QuantileSVR",
    "RankSVM",
    "Report",
    "SVMQPError",
    "Sigmoid",
    "SlackBudget",
    "Solution",
    "StringKernel",
    "TooLargeError",
    "UnboundedError",
    "Variable",
    "WestonWatkins",
    "audit",
    "audit_estimator",
    "compare",
    "find_counterexample",
    "minimize",
    "prove_not_separable",
    "repair_kernel",
    "solution_path",
    "sum_squares",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"svmqp.{name}")
    if name in _LAZY:
        return getattr(import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'svmqp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_SUBPACKAGES})
