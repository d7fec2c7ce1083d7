"""Fit all seven estimators on real data over the usual grids, beside scikit-learn.

    python -m benchmarks.sweep DATA_FOLDER                 # all 2,000 fits, on every core
    python -m benchmarks.sweep DATA_FOLDER 17 100:200      # some of them, by number

The sweep fails, and lists the fit, on

- a crash, which is any exception that is not svmqp's own, or a RuntimeWarning;
- a refusal where scikit-learn's answer passes the KKT check at its own ``tol``, unless the kernel
  is indefinite or ν gives w = 0;
- a refusal that took over 5 seconds and longer than scikit-learn;
- an answer that the KKT check finds worse than its certificate says.

Times are processor seconds on one thread. LIBSVM is stopped after 10⁷ / rows steps, or thirty
times as many where svmqp refused, which takes some seconds. LIBLINEAR has its default limit.
"""

import argparse
import time
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed
from sklearn import svm
from threadpoolctl import threadpool_limits

import svmqp
from benchmarks import conditions
from benchmarks.sweep_cases import compile_loops, draw
from svmqp import estimators

FITS = 2000
#: LIBSVM's steps times the rows, since a step visits every row.
QUICK, PATIENT = 10**7, 3 * 10**8
#: Seconds that a refusal may always take, and after which a fit is stopped.
PROMPT, TIME_LIMIT = 5.0, 120.0
#: The violation allowed at rounding level, where a row may have 17 roundings of up to 1e-8 each.
EXACT = 2e-7
FAULTS = ("crash", "unjustified refusal", "slow refusal", "false certificate")


class Result(NamedTuple):
    number: int
    outcome: str
    ours: float
    theirs: float
    #: Whether scikit-learn's answer passed the KKT check.
    passed: bool
    detail: str


def timed(model, X, y):
    """The seconds that a fit took, and its exception if it raised one."""
    began = time.process_time()
    try:
        model.fit(X, y)
    except Exception as error:  # a failure is one of the results
        return time.process_time() - began, error
    return time.process_time() - began, None


def peer(name, settings, X, y, work):
    """scikit-learn's seconds, and whether its answer passes the KKT check at its own tol."""
    limit = {"random_state": 0} if name.startswith("Linear") else {"max_iter": work // len(y)}
    model = getattr(svm, name)(**settings, **limit)
    seconds, error = timed(model, X, y)
    return seconds, error is None and conditions.passes(model, X, y, model.tol)


def has_no_optimum(error, model, X):
    """Whether ν is outside its usable range, or the kernel is shown to be indefinite."""
    if isinstance(error, svmqp.IndefiniteKernelError):
        return model.kernel == "sigmoid" and conditions.curves_down(model, X, error.direction)
    return hasattr(error, "usable")


def judge_answer(model, X, y):
    """Hold an answer to what its certificate says, whether that is rounding level or less."""
    missed = model.solutions_[0].certificate.failures()
    reached = max(missed.values(), default=0.0)
    error = conditions.relative_error(model, X, y, max(reached, EXACT))
    detail = f"certified to {reached or 1e-9:.1e}, violation {error:.1e}"
    if not (reached <= model.tol and error <= max(reached, EXACT)):
        return "false certificate", detail
    return "within its tol" if missed else "rounding level", detail


def run(folder, number):
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        compile_loops()
        name, settings, X, y, title = draw(folder, number)
        model = getattr(estimators, name)(**settings, time_limit=TIME_LIMIT)
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            ours, error = timed(model, X, y)
        no_optimum = has_no_optimum(error, model, X)
        doubted = error is not None and (ours > PROMPT or not no_optimum)
        theirs, passed = peer(name, settings, X, y, PATIENT if doubted else QUICK)
        if error is None:
            outcome, detail = judge_answer(model, X, y)
            return Result(number, outcome, ours, theirs, passed, f"{title}\n      {detail}")
    if not isinstance(error, svmqp.SVMQPError):
        outcome = "crash"
    elif passed and not no_optimum:
        outcome = "unjustified refusal"
    elif ours > max(PROMPT, theirs):
        outcome = "slow refusal"
    else:
        outcome = "no optimum to find" if no_optimum else "refusal"
    detail = f"{title}\n      {type(error).__name__}: {error}"
    return Result(number, outcome, ours, theirs, passed, detail)


def numbers(text):
    first, _, last = text.partition(":")
    return range(int(first), int(last) if last else int(first) + 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("fits", nargs="*", type=numbers, help="such as 17 or 100:200")
    parser.add_argument("--jobs", type=int, default=-1, help="processes")
    parser.add_argument("--verbose", action="store_true", help="list every fit")
    options = parser.parse_args()
    chosen = [number for span in options.fits or [range(FITS)] for number in span]
    results = []
    calls = (delayed(run)(options.folder, number) for number in chosen)
    for result in Parallel(options.jobs, return_as="generator")(calls):
        results.append(result)
        if options.verbose or result.outcome in FAULTS:
            times = f"{result.ours:.2f} s, scikit-learn {result.theirs:.2f} s"
            print(f"{result.number:4}  {result.outcome} ({times}): {result.detail}", flush=True)
    print(f"\n{'':22}{'fits':>6}{'scikit-learn passes':>21}{'longest, s':>12}")
    for outcome, count in Counter(result.outcome for result in results).most_common():
        alike = [result for result in results if result.outcome == outcome]
        passed, longest = sum(r.passed for r in alike), max(r.ours for r in alike)
        print(f"{outcome:22}{count:6}{passed:21}{longest:12.2f}")
    ours, theirs = sum(r.ours for r in results), sum(r.theirs for r in results)
    print(f"\nsvmqp took {ours:.0f} s in all, and scikit-learn {theirs:.0f} s within its limits")
    raise SystemExit(any(result.outcome in FAULTS for result in results))


if __name__ == "__main__":
    main()
