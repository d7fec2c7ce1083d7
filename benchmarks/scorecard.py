"""Run the conformance kit on well-known solvers, at their default and at a tight tolerance.

Usage: python -m benchmarks.scorecard [N_JOBS [SOLVER...]]
"""

import multiprocessing
import shutil
import signal
import sys
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec

import cvxopt
import numpy as np

import svmqp
from svmqp.core.arrays import dense
from svmqp.io.settings import file_targets, settings_of
from svmqp.testing import OUTCOMES, Command, corpus, score
from svmqp.testing.protocols import PROTOCOLS
from svmqp.testing.tags import LARGE

#: Processor seconds for a small and a large case, so that no outcome depends on the load.
TIME_LIMIT, LARGE_TIME_LIMIT = 5.0, 30.0
#: The two programs stop at their own iteration limits, long before this many seconds.
PROGRAM_LIMIT = 600.0
TIGHT = 1e-10
#: A tight tolerance is no use to a solver that its own iteration limit stops first.
MANY_ITERATIONS = 10**6

ESTIMATORS = {
    "KernelDual": "SVC",
    "EpsilonSVR": "SVR",
    "NuClassification": "NuSVC",
    "NuRegression": "NuSVR",
    "OneClass": "OneClassSVM",
}
OPENCV_TYPES = dict(
    zip(ESTIMATORS, ["C_SVC", "EPS_SVR", "NU_SVC", "NU_SVR", "ONE_CLASS"], strict=True)
)


def kernel_estimator(module, problem, **options):
    settings = settings_of(problem)
    name = ESTIMATORS[settings["formulation"]]
    kind = getattr(import_module(module), name, None)
    if kind is None:
        raise NotImplementedError(f"{module} has no {name}.")
    shared = {key: settings[key] for key in kind().get_params().keys() & settings.keys()}
    shared["kernel"] = shared["kernel"].replace("polynomial", "poly")
    model = kind(**shared, **options).fit(dense(problem.X), getattr(problem, "y", None))
    if "sklearnex" in module and not hasattr(model, "_onedal_estimator"):
        raise NotImplementedError("It hands this problem to scikit-learn.")
    model.predict(dense(problem.X))  # an unusable model fails here, in its own words
    return {"support": model.support_, "dual_coef": model.dual_coef_, "b": model.intercept_}


def opencv(problem, stop=None):
    import cv2

    settings = settings_of(problem)
    if (
        settings["kernel"] == "precomputed"
        or settings.get("epsilon") == 0
        or settings.get("nu") == 1
    ):
        raise NotImplementedError("OpenCV takes no Gram matrix, ε = 0 or ν = 1.")
    cv2.setNumThreads(1)
    model, kind = cv2.ml.SVM_create(), OPENCV_TYPES[settings["formulation"]]
    model.setType(getattr(cv2.ml, f"SVM_{kind}"))
    kernel = settings["kernel"].replace("polynomial", "poly").upper()
    model.setKernel(getattr(cv2.ml, f"SVM_{kernel}"))
    for key in settings.keys() & {"C", "nu", "epsilon", "gamma", "degree", "coef0"}:
        getattr(model, "setP" if key == "epsilon" else f"set{key.capitalize()}")(settings[key])
    if stop:
        model.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER + cv2.TERM_CRITERIA_EPS, *stop))
    y = file_targets(problem).astype(np.float32 if kind.endswith("SVR") else np.int32)
    try:
        if not model.train(dense(problem.X).astype(np.float32), cv2.ml.ROW_SAMPLE, y):
            raise RuntimeError("train returned False.")
    except cv2.error as error:  # which cannot be pickled
        raise RuntimeError(str(error)) from None
    rho, alpha, used = model.getDecisionFunction(0)
    sign = -1 if kind.endswith("SVC") else 1  # its f is positive on the first class
    vectors, coef = model.getSupportVectors()[used.ravel()], sign * alpha.ravel()
    if kernel == "LINEAR":  # the support vectors have been merged into one
        return {"w": coef @ vectors, "b": -sign * rho}
    return {"support_vectors": vectors, "dual_coef": coef, "b": -sign * rho}


def linear_estimator(problem, **options):
    from sklearn.svm import LinearSVC, LinearSVR

    regression = isinstance(problem, svmqp.EpsilonSVR)
    loss = "squared_" * (problem.loss == "squared")
    loss += "epsilon_insensitive" if regression else "hinge"
    kind = partial(LinearSVR, epsilon=problem.epsilon) if regression else LinearSVC
    model = kind(
        C=problem.C, loss=loss, fit_intercept=bool(problem.bias), random_state=0, **options
    ).fit(dense(problem.X), problem.y)
    return {"w": model.coef_, "b": model.intercept_}


def plain_cvxopt(problem, **options):
    """The textbook dual, as tutorials solve it. It has no b, so the audit assumes the best."""
    qp = problem.qp("dual")
    operands = [cvxopt.matrix(dense(part)) for part in (qp.P, qp.q, qp.G, qp.h, qp.A, qp.b)]
    result = cvxopt.solvers.qp(*operands, options={"show_progress": False, **options})
    if result["status"] != "optimal":
        warnings.warn(f"The status is {result['status']}.", stacklevel=1)
    x = np.array(result["x"]).ravel()
    return {name: x[block] for name, block in qp.variables.items()}


def supervised(fit, problem):
    """Fit in a child process, so that it has a time limit, and pass on its doubts."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    seconds = TIME_LIMIT if problem.n < LARGE else LARGE_TIME_LIMIT

    def work():
        signal.setitimer(signal.ITIMER_PROF, seconds)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                answer = fit(problem)
            except Exception as error:
                return sender.send(error)
        doubts = [str(w.message) for w in caught if issubclass(w.category, UserWarning)]
        return sender.send({**answer, "warning": " ".join(doubts)})

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    try:
        answer = receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode == -signal.SIGPROF:
            raise TimeoutError(f"No answer after {seconds:g} s.") from None
        raise ChildProcessError(f"The process ended with code {child.exitcode}.") from None
    finally:
        child.kill()
        child.join()
    if isinstance(answer, Exception):
        raise answer
    return answer


def in_python(module, fit, **tight):
    def run(problem, **options):
        import_module(module)  # once, and outside the time limit
        return supervised(partial(fit, **options), problem)

    return (run, partial(run, **tight)) if find_spec(module.split(".")[0]) else None


def as_program(name):
    lines = ([name], [name, "-e", str(TIGHT)])
    return (
        [Command(line, time_limit=PROGRAM_LIMIT) for line in lines] if shutil.which(name) else None
    )


def solvers():
    """Each solver's name, its cases, and its fit at both tolerances or None if it is missing."""
    kernel, linear = (
        corpus(**{"losses": "plain", "intercepts": "free", **limits}, weighted=False)
        for limits in (PROTOCOLS["libsvm"].supports, PROTOCOLS["liblinear"].supports)
    )
    for name, module in (("scikit-learn", "sklearn.svm"), ("intelex", "sklearnex.svm")):
        yield name, kernel, in_python(module, partial(kernel_estimator, module), tol=TIGHT)
    yield "LIBSVM", kernel, as_program("svm-train")
    yield "OpenCV", kernel, in_python("cv2", opencv, stop=(MANY_ITERATIONS, TIGHT))
    small = {name: case for name, case in kernel.items() if not case.has("large")}
    tight = dict.fromkeys(("abstol", "reltol", "feastol"), TIGHT)
    yield "CVXOPT", small, in_python("cvxopt", plain_cvxopt, **tight)
    yield "LIBLINEAR", linear, as_program("liblinear-train")
    tight = {"tol": TIGHT, "max_iter": MANY_ITERATIONS}
    yield "scikit-learn, linear", linear, in_python("sklearn.svm", linear_estimator, **tight)


def main(n_jobs=1, *only):
    columns = ["solver", "tolerance", "cases", *OUTCOMES, "wrong: easy, medium, hard"]
    print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
    notes = []
    for name, cases, fits in solvers():
        if only and name not in only:
            continue
        if fits is None:
            notes.append(f"{name} is not installed.")
            continue
        for setting, fit in zip(("default", "tight"), fits, strict=True):
            card = score(fit, cases, n_jobs=int(n_jobs))
            wrong = [result.case for result in card.results if result.outcome == "wrong"]
            levels = [case.difficulty for case in wrong]
            split = ", ".join(str(levels.count(level)) for level in ("easy", "medium", "hard"))
            cells = [name, setting, len(cases), *card.counts.values(), split]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            notes += [f"{name}, {setting}: {result}" for result in card.failures]
            notes += [f"{name}, {setting}: {card.common_cause or 'no common cause'}"]
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
