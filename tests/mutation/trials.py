"""Run a judge's tests against its mutants, each in a forked process. No file is ever changed.

The tests first run once as they are, which compiles what they need and shows the lines that each
reaches. A fork then swaps in the mutant's code, and runs the tests that reach it until one fails.
"""

import ast
import faulthandler
import gc
import math
import os
import resource
import signal
import sys
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol
from hypothesis import Phase, settings

from tests.mutation.mutants import replaced

#: A test is stopped after this many times its usual duration, plus this many seconds.
PATIENCE, GRACE = 10, 5
#: A fault in an exponent can ask for any amount of memory.
MAX_BYTES = 4 * 2**30


@dataclass(frozen=True, eq=False)
class Trial:
    """A test, with what it does when nothing is mutated."""

    item: pytest.Item
    seconds: float
    #: (file, line number) for each line of the judge that it runs.
    lines: set


class Outcome(NamedTuple):
    #: The test that failed, or None if the mutant survived.
    killer: Trial | None
    timed_out: bool


class Trials:
    """A pytest plugin that takes over the run, and calls ``report(mutant, outcome)`` on each."""

    def __init__(self, mutants, report):
        self.mutants, self.report = mutants, report
        self.files = {str(mutant.path) for mutant in mutants}

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self):
        # Any failing example will do, so none is shrunk.
        phases = [Phase.explicit, Phase.generate]
        settings.register_profile("mutation", settings.default, phases=phases)
        settings.load_profile("mutation")

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            pytest.exit("The tests could not be collected.")
        trials = [_observe(item, self.files) for item in session.items]
        _forget_results()
        functions = _live_functions(self.files)
        gc.freeze()  # or each fork's collector would copy the whole heap
        # Otherwise a test that cannot run twice, or after a fork, would seem to kill every mutant.
        if killer := _in_fork(lambda: None, trials).killer:
            pytest.exit(f"{killer.item.nodeid} fails in a fork, with nothing mutated.")

        kills = defaultdict(Counter)
        for mutant in self.mutants:
            # First the tests that are quick, or that killed other mutants of this function.
            record = kills[mutant.definition]
            order = _reaching(mutant, trials)
            order.sort(key=lambda t: t.seconds / (1 + record[t]) ** 2)
            outcome = _in_fork(lambda mutant=mutant: _install(mutant, functions), order)
            record[outcome.killer] += 1
            self.report(mutant, outcome)
        gc.unfreeze()
        return True


def _failure(item):
    """Run a test. Returns its traceback, or None if it passes."""
    reports = runtestprotocol(item, log=False)
    return next((report.longreprtext for report in reports if report.failed), None)


def _observe(item, files):
    lines = set()

    def trace(frame, event, argument):
        if frame.f_code.co_filename not in files:
            return None
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return trace

    _forget_results()
    start = time.perf_counter()
    sys.settrace(trace)
    failure = _failure(item)
    sys.settrace(None)
    if failure:
        pytest.exit(f"{item.nodeid} fails with nothing mutated.\n{failure}")
    return Trial(item, time.perf_counter() - start, lines)


def _forget_results():
    """Empty the tests' caches, so that a mutant is not compared with the original's answers."""
    for name, module in list(sys.modules.items()):
        if name.startswith(("tests.", "svmqp.testing")):
            for value in vars(module).values():
                if hasattr(type(value), "cache_clear"):
                    value.cache_clear()


def _reaching(mutant, trials):
    if not isinstance(mutant.definition, ast.FunctionDef):
        return list(trials)
    lines = {(str(mutant.path), line) for line in mutant.lines}
    return [trial for trial in trials if not lines.isdisjoint(trial.lines)]


def _place(code):
    return code.co_filename, code.co_qualname, code.co_firstlineno


def _live_functions(files):
    """The files' functions, even those inside a property or a decorator."""
    functions = (x for x in gc.get_objects() if type(x) is FunctionType)
    return {_place(f.__code__): f for f in functions if f.__code__.co_filename in files}


def _install(mutant, functions):
    """Make the mutant the code that this process runs."""
    definition = replaced(mutant.definition, mutant.node, mutant.replacement)
    if isinstance(definition, ast.FunctionDef):
        # Only a method compiled in its class has its own name, and can call super().
        for code in _nested(_compile(mutant.tree, mutant, definition)):
            if code.co_qualname == mutant.owner:
                functions[_place(code)].__code__ = code
        return
    modules = [vars(m) for m in list(sys.modules.values()) if hasattr(m, "__file__")]
    home = next(module for module in modules if module.get("__file__") == str(mutant.path))
    values = {}
    exec(_compile(ast.Module([mutant.definition], []), mutant, definition), home, values)
    # The tests keep the old value, since one that followed the constant could not pin it.
    package = home["__name__"].partition(".")[0]
    for name, value in values.items():
        old = home[name]
        for module in modules:
            if module["__name__"].startswith(package) and module.get(name) is old:
                module[name] = value


def _compile(tree, mutant, definition):
    # This process is a fork, so its tree can be changed in place.
    vars(mutant.definition).update(vars(definition))
    return compile(ast.fix_missing_locations(tree), str(mutant.path), "exec")


def _nested(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _in_fork(prepare, trials):
    """Run tests in a child until one fails. It sends a byte once prepared, and one per pass."""
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            faulthandler.disable()
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
            prepare()
            os.write(writer, b".")
            for trial in trials:
                signal.alarm(math.ceil(PATIENCE * trial.seconds + GRACE))
                if _failure(trial.item):
                    break
                os.write(writer, b".")
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        passed = len(pipe.read()) - 1
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if passed < 0:
        raise RuntimeError("A mutant could not be installed.")
    return Outcome(trials[passed] if passed < len(trials) else None, status == -signal.SIGALRM)
