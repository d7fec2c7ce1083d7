"""The files that ``svmqp solve`` writes."""

import io
import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from svmqp.cli.options import DataOptions
from svmqp.core.errors import InputError
from svmqp.core.files import fault, write_together
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem, GeneralSolution
from svmqp.formulations.joint import Joint
from svmqp.formulations.rank_svm import RankSVM
from svmqp.io.exchange import answer_text
from svmqp.io.files import quoted
from svmqp.io.libsvm_prediction import Rows
from svmqp.io.libsvm_scaling import as_svm_scale_prints, scaling_text
from svmqp.io.libsvm_writer import libsvm_model_text, model_labels
from svmqp.io.reading import Dataset
from svmqp.kernels.functions import Precomputed
from svmqp.solution import Solution

PICTURES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Outputs:
    answer: Path | None
    model: Path | None
    scaling: Path | None
    plot: Path | None

    def check(self, inputs: list[Path], how: DataOptions) -> None:
        """Refuse, before any time is spent, what could not be written or would destroy an input."""
        check_paths([self.answer, self.model, self.scaling, self.plot], inputs)
        if self.scaling and not how.standardise:
            raise InputError("--save-scaling needs --standardise.", argument="save_scaling")
        if self.scaling and how.index_base == 0:
            raise InputError(
                "svm-scale cannot standardise zero-based data: it skips the index 0 in rows that "
                "leave it out. Number the features from 1.",
                argument="save_scaling",
            )
        if self.model and how.standardise and not self.scaling:
            raise InputError(
                "A LIBSVM model cannot hold the standardisation, and is wrong on raw rows. Pass "
                "--save-scaling FILE too, and run svm-scale -r FILE before svm-predict.",
                argument="save_model",
            )
        if self.plot and self.plot.suffix.lower() not in PICTURES:
            raise fault(self.plot, f"must end in one of {', '.join(PICTURES)}.")
        if self.plot and find_spec("matplotlib") is None:
            raise InputError("--plot needs Matplotlib: pip install matplotlib", argument="plot")

    def check_rows(self, rows: Dataset, path: Path) -> None:
        """Refuse a data file that ``svm-predict`` would misread with the model."""
        if self.model and rows.abridged is not None:
            complaint = (
                "an entry is left out, but svm-predict finds kernel values by their position. "
                "For --save-model, start each line with 0:i, and write zeros too."
            )
            raise fault(path, complaint, rows.abridged)

    def check_problem(self, problem: Problem | GeneralProblem) -> None:
        if self.model and isinstance(problem, GeneralProblem):
            message = f"A LIBSVM model cannot hold the solution of {type(problem).__name__}."
            raise InputError(f"{message} Use --save-answer.", argument="save_model")
        if self.plot and isinstance(problem, GeneralProblem):
            _require_boundary(problem)

    def write(
        self,
        solution: Solution | GeneralSolution,
        rows: Dataset,
        test: Dataset | None,
        index_base: int,
    ) -> list[str]:
        """Write all of the files, or none. Returns notes for the user."""
        contents: dict[Path, str | bytes] = {}
        notes = []
        if self.answer:
            contents[self.answer] = answer_text(solution)
        if self.scaling and rows.scaling:
            contents[self.scaling] = scaling_text(*rows.scaling)
        if self.model:
            files = [_to_predict(data) for data in (rows, test) if data is not None]
            serials = rows.gram.serials if rows.gram else None
            contents[self.model] = libsvm_model_text(solution, files, index_base, serials)
            classes = getattr(solution.problem, "classes", None)
            if classes is not None and model_labels(classes) != classes.tolist():
                notes.append("In the model, {} is -1 and {} is 1.".format(*map(quoted, classes)))
        if self.plot:
            contents[self.plot] = _picture(solution, self.plot.suffix[1:].lower())
        write_together(contents)
        return notes + [f"Wrote {path}." for path in contents]


def check_paths(paths: list[Path | None], inputs: list[Path]) -> None:
    """Refuse a path that could not be written, or that is an input or another of the paths."""
    taken = list(inputs)
    for path in filter(None, paths):
        if any(_same_file(path, other) for other in taken):
            raise fault(path, "is named twice, and writing it would destroy its contents.")
        if path.is_dir() or not path.parent.is_dir():
            cause = "it is a folder" if path.is_dir() else "its folder does not exist"
            raise fault(path, f"cannot be written: {cause}.")
        taken.append(path)


def _require_boundary(problem: GeneralProblem) -> None:
    """These formulations have no picture but their boundary among the features."""
    name, d = type(problem).__name__, problem.X.shape[1]
    if isinstance(problem, RankSVM):
        message = "--plot draws a boundary, and a ranking has none."
    elif type(problem.kernel) is Precomputed:
        message = f"--plot draws {name} on its features, and a Gram matrix has none."
    elif d > 2:
        message = (
            f"--plot draws {name} on two features, and there are {d}. Leave the others out with "
            "--drop, or solve another formulation."
        )
    elif d == 1 and isinstance(problem, Joint) and len(problem.classes) > 2:
        message = (
            f"--plot draws {len(problem.classes)} classes on two features, and there is one. "
            "Pass --positive LABEL for one class against the rest."
        )
    else:
        return
    raise InputError(message, argument="plot")


def _to_predict(data: Dataset) -> Rows:
    if data.scaling is None:
        return Rows(data.X)
    return Rows(data.X, as_svm_scale_prints(data.raw, *data.scaling))


def _same_file(a: Path, b: Path) -> bool:
    if a.exists() and b.exists():
        return a.is_file() and a.samefile(b)
    return os.path.realpath(a) == os.path.realpath(b)


def _picture(solution: Solution | GeneralSolution, kind: str) -> bytes:
    from matplotlib.figure import Figure

    from svmqp.study.plots import plot_solution

    figure, picture = Figure(figsize=(6.4, 5.6), layout="compressed"), io.BytesIO()
    plot_solution(solution, figure.subplots())
    figure.savefig(picture, format=kind, dpi=150)
    return picture.getvalue()
