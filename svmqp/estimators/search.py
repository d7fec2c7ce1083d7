"""A cross-validated grid search in which each solve starts from the one before.

scikit-learn does all the fitting, scoring and reporting. We only choose which of its tasks run
together and in what order, so the results are its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any

from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.utils.parallel import Parallel, delayed

from svmqp.estimators.chaining import Starts, trial
from svmqp.formulations.sharing import sharing_spaces

Candidate = dict[str, Any]
#: One candidate on one fold, as ``delayed`` packs it: a function and its arguments.
Task = tuple[Any, tuple[Any, ...], dict[str, Any]]


class WarmGridSearchCV(GridSearchCV):  # type: ignore[misc]
    """``GridSearchCV`` that walks up each fold's values of C or ν, starting from the last solution.

    The parameters, attributes and results are those of ``GridSearchCV``, since a start changes f
    by rounding only. Starts reach this package's estimators inside a ``Pipeline`` or any other
    wrapper. Other estimators are searched as usual.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from svmqp.estimators import SVC, WarmGridSearchCV
    >>> search = WarmGridSearchCV(SVC(), {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 1, 'gamma': 0.1}
    """

    def _run_search(self, evaluate_candidates: Any, *, callback_ctx: Any = None) -> None:
        # scikit-learn has no hook for the order of tasks, so wrap the Parallel that this one call
        # has in its closure. Should it have none, the search is cold and still right.
        names, cells = evaluate_candidates.__code__.co_freevars, evaluate_candidates.__closure__
        if "parallel" in names:
            cell = cells[names.index("parallel")]
            candidates = list(ParameterGrid(self.param_grid))
            cell.cell_contents = partial(_run_in_chains, cell.cell_contents, candidates)
        callbacks = {} if callback_ctx is None else {"callback_ctx": callback_ctx}  # from 1.9 on
        super()._run_search(evaluate_candidates, **callbacks)


def _run_in_chains(
    parallel: Parallel, candidates: list[Candidate], tasks: Iterable[Task]
) -> list[Any]:
    """``parallel(tasks)``, with one job for each chain and fold. Tasks come by candidate."""
    calls = {
        place: partial(function.__wrapped__, *args, **kwargs)
        for place, (function, args, kwargs) in enumerate(tasks)
    }
    folds = len(calls) // len(candidates) if calls else 0
    jobs = [
        [k * folds + fold for k in chain] for chain in _chains(candidates) for fold in range(folds)
    ]
    walks = parallel(delayed(_walk)([calls.pop(place) for place in job]) for job in jobs)
    results: dict[int, Any] = {}
    for job, walk in zip(jobs, walks, strict=True):
        results.update(zip(job, walk, strict=True))
    return [results[place] for place in sorted(results)]


def _walk(calls: list[Callable[[], Any]]) -> list[Any]:
    starts: Starts = {}
    results = []
    with sharing_spaces():
        while calls:  # each holds its estimator, which can go once it is scored
            with trial(starts):
                results.append(calls.pop(0)())
    return results


def _steps(candidate: Candidate) -> Candidate:
    """The settings that change along a chain."""
    return {
        name: value
        for name, value in candidate.items()
        if name.rpartition("__")[2] in ("C", "nu") and isinstance(value, Real)
    }


def _chains(candidates: list[Candidate]) -> list[list[int]]:
    """The candidates that differ only in C or ν, in rising order. The grid repeats its objects."""
    chains = defaultdict(list)
    for k, candidate in enumerate(candidates):
        steps = _steps(candidate)
        chains[tuple((name, name in steps or id(x)) for name, x in candidate.items())].append(k)
    return [sorted(c, key=lambda k: [*_steps(candidates[k]).values()]) for c in chains.values()]
