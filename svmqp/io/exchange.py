"""The JSON *problem* and *answer* files, which a solver in any language can read and write.

Both are one object with a ``format`` and a ``version``. The "File formats" page lists the keys.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.core.arrays import Floats, Matrix, dense, is_sparse
from svmqp.core.errors import InputError
from svmqp.core.files import FilePath, fault, write_atomically
from svmqp.formulations.base import Problem
from svmqp.formulations.general import GeneralProblem, GeneralSolution
from svmqp.io.files import quoted, read_text
from svmqp.io.libsvm_data import require_width
from svmqp.io.settings import WITHOUT_TARGET, build_problem, file_targets, settings_of
from svmqp.solution import Solution

PROBLEM, ANSWER = "svmqp-problem", "svmqp-answer"
#: The latest version of each. Every earlier one is read too.
VERSIONS = {PROBLEM: 1, ANSWER: 2}
#: The keys of an answer that hold a list of numbers, and those that hold one.
VECTORS = ("alpha", "alpha_star", "dual_coef", "w", "support", "f", "beta")
NUMBERS = ("b", "beta0", "margin", "radius")
#: With several classes these have one more dimension.
BY_CLASS = ("alpha", "dual_coef", "w", "b")
ANSWER_KEYS = (*VECTORS, *NUMBERS, "support_vectors")
#: One function in these keys alone is written in version 1, which more programs can read.
FIRST_KEYS = {"alpha", "alpha_star", "dual_coef", "w", "b"}


def to_json(value: Any) -> str:
    """One line of strict JSON. Arrays become lists, and NaN and infinities become null.

    Examples
    --------
    >>> import math
    >>> import numpy as np
    >>> from svmqp.io.exchange import to_json
    >>> to_json({"b_interval": (np.float64(0.5), math.inf), "support": np.arange(2)})
    '{"b_interval": [0.5, null], "support": [0, 1]}'
    """
    return json.dumps(_plain(value), allow_nan=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "biuf" and np.isfinite(value).all():
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_problem(path: FilePath, problem: Problem | GeneralProblem) -> None:
    """Write a problem file, with two classes as −1 and +1 and every number exact."""
    contents = {**settings_of(problem), "X": _matrix(problem.X), "y": file_targets(problem)}
    heading = {"format": PROBLEM, "version": VERSIONS[PROBLEM]}
    write_atomically(path, to_json(heading | contents) + "\n")


def _matrix(X: Any) -> Any:
    if not is_sparse(X):
        return X
    X = sp.csr_array(X)
    return {"shape": X.shape, "indptr": X.indptr, "indices": X.indices, "data": X.data}


def read_problem(path: FilePath) -> Problem | GeneralProblem:
    """The problem in a problem file."""
    return parse_problem(read_text(path), path)


def parse_problem(text: str, path: FilePath) -> Problem | GeneralProblem:
    """As :func:`read_problem`, from the file's text."""
    settings = _contents(text, path, PROBLEM)
    X, y = settings.pop("X", None), settings.pop("y", None)
    if X is None or (y is None and settings.get("formulation") not in WITHOUT_TARGET):
        raise fault(path, f'has no "{"X" if X is None else "y"}".')
    if "class_weight" in settings:
        raise fault(path, 'has "class_weight". Give each row its "sample_weight".')
    if "C" in settings and settings["C"] is None:
        settings["C"] = math.inf
    X = _sparse(X, "X", path) if isinstance(X, dict) else X
    try:
        return build_problem(X, y, settings)
    except (InputError, OverflowError) as error:
        raise fault(path, f"states no usable problem: {error}") from None


def _sparse(parts: dict[str, Any], name: str, path: FilePath) -> Matrix:
    try:
        places = [
            np.array(parts[key] or np.zeros(0, int)).astype(np.int64, casting="safe")
            for key in ("indices", "indptr")
        ]
        X = sp.csr_array((parts["data"], *places), shape=tuple(parts["shape"]), dtype=float)
        X.check_format(full_check=True)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        need = f'a sparse "{name}" needs matching "shape", "indptr", "indices" and "data"'
        raise fault(path, f"cannot be used: {need} ({error}).") from None
    require_width(X.shape[1], path)
    return X


def answer_of(solution: Solution | GeneralSolution) -> dict[str, Any]:
    """A solution as the keywords of :func:`svmqp.audit`."""
    if isinstance(solution, GeneralSolution):
        return solution.keywords()
    # With large features, w keeps digits that no float64 multipliers can.
    w = {"w": solution.w} if hasattr(solution, "w") else {}
    return {"dual_coef": solution.dual_coef, **w, "b": solution.b}


def write_answer(path: FilePath, answer: Solution | GeneralSolution | Mapping[str, Any]) -> None:
    """Write an answer file, from a solution or from the keywords of :func:`svmqp.audit`."""
    write_atomically(path, answer_text(answer))


def answer_text(answer: Solution | GeneralSolution | Mapping[str, Any]) -> str:
    keywords = answer_of(answer) if isinstance(answer, Solution | GeneralSolution) else answer
    given = {key: _entry(key, value) for key, value in keywords.items() if value is not None}
    flat = all(np.ndim(given[key]) == (key != "b") for key in given.keys() & BY_CLASS)
    version = 1 if flat and given.keys() <= FIRST_KEYS else VERSIONS[ANSWER]
    return to_json({"format": ANSWER, "version": version, **given}) + "\n"


def _entry(key: str, value: Any) -> Any:
    if key == "support_vectors":
        return _matrix(value if is_sparse(value) else np.asarray(value, float))
    if key == "support":
        return np.flatnonzero(value) if np.asarray(value).dtype == bool else np.ravel(value)
    numbers = np.asarray(dense(value) if is_sparse(value) else value, float).squeeze()
    return numbers if key in NUMBERS else np.atleast_1d(numbers)


def read_answer(path: FilePath) -> dict[str, Any]:
    """An answer file as the keywords of :func:`svmqp.audit`.

    A null in place of a number is read as NaN, which is how most JSON writers spell it.
    """
    return parse_answer(read_text(path), path)


def parse_answer(text: str, path: FilePath) -> dict[str, Any]:
    """As :func:`read_answer`, from the file's text."""
    answer: dict[str, Any] = {}
    for key, value in _contents(text, path, ANSWER).items():
        if key not in ANSWER_KEYS:
            known = ", ".join(ANSWER_KEYS)
            raise fault(path, f"has the unknown key {quoted(key)}. An answer has some of {known}.")
        if key == "b" and isinstance(value, list):
            answer[key] = _list(value, key, path)
        elif key in NUMBERS:
            answer[key] = _number(value, f'"{key}"', path)
        elif key in BY_CLASS and isinstance(value, list) and value and isinstance(value[0], list):
            answer[key] = _rows(value, key, path)
        elif value is not None:
            answer[key] = (_list if key in VECTORS else _rows)(value, key, path)
    if not answer.keys() & {"alpha", "dual_coef", "w", "beta", "f"}:
        needs = '"alpha", "dual_coef", "w", "beta" or "f"'
        raise fault(path, f"has no answer in it: it needs {needs}.")
    return answer


def _list(value: Any, key: str, path: FilePath) -> Floats:
    if not isinstance(value, list):
        raise fault(path, f'has {quoted(value)} as "{key}", which must be a list of numbers.')
    return np.array([_number(x, f'"{key}"', path) for x in value])


def _rows(value: Any, key: str, path: FilePath) -> Matrix:
    if isinstance(value, dict):
        return _sparse(value, key, path)
    listed = isinstance(value, list) and all(isinstance(row, list) for row in value)
    if not listed or len(set(map(len, value))) > 1:
        raise fault(path, f'must have a list of equally long rows as "{key}".')
    return np.array([_list(row, key, path) for row in value])


def _number(value: Any, where: str, path: FilePath) -> float:
    if value is not None and type(value) not in (int, float):
        raise fault(path, f"has {quoted(value)} in {where}, where a number belongs.")
    try:
        return math.nan if value is None else float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _contents(text: str, path: FilePath, kind: str) -> dict[str, Any]:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a key is given twice")
        return dict(pairs)

    try:
        contents = json.loads(text, object_pairs_hook=once_each)
    except (ValueError, RecursionError) as error:
        raise fault(path, f"is not valid JSON: {error}.") from None
    latest = VERSIONS[kind]
    if not isinstance(contents, dict) or contents.pop("format", None) != kind:
        raise fault(path, f'must be a JSON object with "format": "{kind}", "version": {latest}.')
    version = contents.pop("version", None)
    if version not in (known := range(1, latest + 1)):
        reads = " and ".join(map(str, known))
        raise fault(path, f'has "version": {json.dumps(version)}; this svmqp reads {reads}.')
    return contents
