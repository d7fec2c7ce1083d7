"""Write the corpus as files, for use without Python."""

import tempfile
from pathlib import Path
from typing import Any

from svmqp import GeneralSolution, Solution
from svmqp.core.errors import InputError
from svmqp.core.files import FilePath, fault, write_atomically
from svmqp.io.exchange import to_json, write_answer, write_problem
from svmqp.io.files import quoted
from svmqp.io.libsvm_data import write_libsvm_problem
from svmqp.io.libsvm_options import libsvm_options
from svmqp.testing.cases import Case, corpus
from svmqp.testing.running import Cases, as_cases

VERSION = 1


def export_corpus(folder: FilePath, cases: Cases | None = None) -> None:
    """Write the corpus, or these cases, into a new or empty folder: all of it, or nothing.

    Each case has ``NAME.problem.json``, ``NAME.answer.json`` and, if ``svm-train`` can state it,
    ``NAME.libsvm``. ``index.json`` lists them with their tags and what every optimum shares: the
    objective, and for a :class:`~svmqp.Problem` the interval of b, and f − b on the rows.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from svmqp.testing import corpus, export_corpus
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export_corpus(folder, corpus()["two-points"])
    ...     sorted(path.name for path in Path(folder).iterdir())
    ['index.json', 'two-points.answer.json', 'two-points.libsvm', 'two-points.problem.json']
    """
    chosen, target = as_cases(corpus() if cases is None else cases), Path(folder).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise fault(folder, "exists and is not an empty folder. Name a new one.")
    seen = set()
    for case in chosen:
        if Path(case.name).name != case.name or case.name.lower() in seen:
            message = f"The case name {quoted(case.name)} is repeated, or is not a file name."
            raise InputError(message, argument="cases", value=case.name)
        seen.add(case.name.lower())
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".svmqp-", dir=target) as scratch:
        draft = Path(scratch)
        entries = [_write_case(draft, case) for case in chosen]
        index = {"format": "svmqp-corpus", "version": VERSION, "cases": entries}
        write_atomically(draft / "index.json", to_json(index) + "\n")
        for path in list(draft.iterdir()):
            path.rename(target / path.name)


def _write_case(folder: Path, case: Case) -> dict[str, Any]:
    problem, solution = case.problem, case.solution
    files = {"problem": f"{case.name}.problem.json", "answer": f"{case.name}.answer.json"}
    write_problem(folder / files["problem"], problem)
    write_answer(folder / files["answer"], solution)
    try:
        libsvm = {"options": libsvm_options(problem), "data": f"{case.name}.libsvm"}
    except InputError:
        libsvm = None
    else:
        write_libsvm_problem(folder / f"{case.name}.libsvm", problem)
    return {
        "name": case.name,
        "difficulty": case.difficulty,
        "tags": case.tags,
        **files,
        "libsvm": libsvm,
        "objective": solution.objective,
        **_shared_by_optima(solution),
    }


def _shared_by_optima(solution: Solution | GeneralSolution) -> dict[str, Any]:
    if isinstance(solution, GeneralSolution):  # its f, or even its w, need not be unique
        return {"b_interval": None, "f_minus_b": None}
    f = solution.decision_function(solution.problem.X)
    return {"b_interval": solution.b_interval, "f_minus_b": f - solution.b}
