"""``svmqp demo``: five formulations on real data, an audit, and a declared formulation."""

import inspect
import textwrap
import time
from typing import Any

import typer

import svmqp
from svmqp import RBF, Constant, Function, Variable, minimize, sum_squares

LEGEND = """
objective  the least value of what the formulation minimises
margin     the distance from the boundary to the edge of the margin
support    the rows whose multiplier is not 0, of which f is a sum
gap        how far the objective can be from the true optimum, as a share of it"""


def demo() -> None:
    """Solve five formulations on bundled data, audit scikit-learn's SVC, and declare a sixth."""
    problems = _problems()
    for _, problem in problems:  # the first solve compiles a few loops, which is no part of it
        problem.solve()
    line = "{:<16} {:<38} {:>12} {:>8} {:>10} {:>7} {:>7}"
    typer.echo(line.format("formulation", "data", "objective", "margin", "support", "gap", "time"))
    for data, problem in problems:
        began = time.perf_counter()
        solution = problem.solve()
        milliseconds = 1000 * (time.perf_counter() - began)
        typer.echo(
            line.format(
                type(problem).__name__,
                data,
                f"{solution.objective:.8g}",
                "-" if isinstance(problem, svmqp.EpsilonSVR) else f"{solution.margin:.4f}",
                f"{len(solution.support)} of {problem.n}",
                f"{solution.certificate.gap:.0e}",
                f"{milliseconds:.0f} ms",
            )
        )
    typer.echo(LEGEND)
    _audit_scikit_learn()
    _declare()


def _audit_scikit_learn() -> None:
    from sklearn.datasets import load_breast_cancer
    from sklearn.svm import SVC

    typer.echo(
        '\nAn audit of scikit-learn\'s SVC(kernel="linear") on the raw breast cancer data:\n'
    )
    X, y = load_breast_cancer(return_X_y=True)
    typer.echo(str(svmqp.audit_estimator(SVC(kernel="linear").fit(X, y), X, y)))


def least_squares(X: Any, targets: Any) -> svmqp.Program:
    y, C = Constant("y", targets), Constant("C", 10)
    w, b, e = Function("w", RBF(5.0)), Variable("b"), Variable("e", len(X))
    return minimize(sum_squares(w) / 2 + C * sum_squares(e) / 2, alpha=w(X) + b + e == y)


def _declare() -> None:
    from sklearn.datasets import load_diabetes

    program = least_squares(*load_diabetes(return_X_y=True))
    for heading, body in (
        ("A formulation that is not built in takes a few lines:", inspect.getsource(least_squares)),
        ("svmqp derives its dual:", program.derivation()["Dual"]),
        ("On the diabetes data, its certified optimum is:", program.solve()),
    ):
        typer.echo(f"\n{heading}\n\n{textwrap.indent(str(body).rstrip(), '  ')}")


def _problems() -> list[tuple[str, svmqp.Problem]]:
    from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris
    from sklearn.preprocessing import scale

    iris, species = load_iris(return_X_y=True)
    cancer, benign = load_breast_cancer(return_X_y=True)
    diabetes, progression = load_diabetes(return_X_y=True)
    return [
        ("iris, setosa or not", svmqp.MaximalMargin(iris, species == 0)),
        (
            "iris, the other two species, budget 8",
            svmqp.SlackBudget(iris[50:], species[50:], budget=8),
        ),
        ("breast cancer, raw, C = 1", svmqp.PenalizedPrimal(cancer, benign, C=1)),
        (
            "breast cancer, scaled, RBF, C = 1",
            svmqp.KernelDual(scale(cancer), benign, C=1, kernel=RBF(1 / 30)),
        ),
        (
            "diabetes, C = 100, epsilon = 10",
            svmqp.EpsilonSVR(diabetes, progression, C=100, epsilon=10),
        ),
    ]
