"""A solve borrows BLAS's threads and flint's precision, and nobody is the worse for it."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import threadpoolctl
from flint import ctx
from threadpoolctl import ThreadpoolController, threadpool_limits

import svmqp
from svmqp.core import blas, threads
from svmqp.core.extended import flint_precision
from svmqp.core.threads import for_each, serial_blas, threaded_blas
from svmqp.estimators import SVC, WarmGridSearchCV

#: Seconds after which a thread or a child that should have answered has deadlocked.
PATIENCE = 60

X = np.random.default_rng(0).normal(size=(120, 4))
y = np.arange(120) % 4


@contextmanager
def elsewhere(manager):
    """Keep a context manager open in another thread."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(manager.__enter__).result(PATIENCE)
        try:
            yield
        finally:
            thread.submit(manager.__exit__, None, None, None).result(PATIENCE)


@contextmanager
def limit(count):
    with threadpool_limits(count, "blas"):
        yield


@pytest.fixture
def counts():
    """Reads the real OpenBLAS, past threadpoolctl. It starts at 3, and no thread owns it."""
    found = ThreadpoolController().select(internal_api="openblas").lib_controllers
    found = [library for library in found if library.threading_layer == "pthreads"]
    if not found:
        pytest.skip("needs an OpenBLAS with one count for the process")

    def read():
        return {library._get_symbol("openblas_get_num_threads")() for library in found}

    before = max(read())
    for library in found:
        library._get_symbol("openblas_set_num_threads")(3)
    blas._libraries.cache_clear()  # other tests may have loaded another OpenBLAS since
    yield read
    for library in found:
        library._get_symbol("openblas_set_num_threads")(before)


def fit_in_threads():
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n_jobs: SVC(n_jobs=n_jobs).fit(X, y), [None, 2, 3]))


def fail():
    with pytest.raises(svmqp.NotSeparableError):
        SVC(kernel="linear", C=np.inf, n_jobs=2).fit(X, y == 0)


USES = {
    "fit and predict": lambda: SVC().fit(X, y).predict(X),
    "pairs in threads": lambda: SVC(n_jobs=2).fit(X, y),
    "fits in threads": fit_in_threads,
    "failure": fail,
    "audit": lambda: svmqp.audit(svmqp.KernelDual(X, y == 0), w=np.ones(4), b=0),
    "search": lambda: WarmGridSearchCV(SVC(n_jobs=2), {"C": [1, 2]}, cv=2).fit(X, y),
}


@pytest.mark.parametrize("use", USES)
def test_the_count_is_kept_and_any_thread_can_still_limit_it(counts, use):
    USES[use]()
    assert counts() == {3}
    with elsewhere(limit(2)):
        USES[use]()
        assert counts() == {2}
    with limit(2):
        USES[use]()
        assert counts() == {2}
    assert counts() == {3}


def test_the_last_solve_to_end_restores_the_count(counts):
    with ExitStack() as first:
        first.enter_context(elsewhere(serial_blas()))
        with serial_blas(), serial_blas():
            first.close()
            assert counts() == {1}
    assert counts() == {3}


@pytest.mark.parametrize("count", [1, 2])
def test_a_limit_may_open_during_a_solve_and_close_after_it(counts, count):
    with ExitStack() as solve:
        solve.enter_context(elsewhere(serial_blas()))
        with limit(count):
            solve.close()
            assert counts() == {count}
    assert counts() == {3}


def test_a_limit_may_open_before_a_solve_and_close_during_it(counts):
    with ExitStack() as limited:
        limited.enter_context(elsewhere(limit(2)))
        with serial_blas():
            limited.close()
            assert counts() == {1}
    assert counts() == {3}


def test_a_kernel_may_set_a_limit_of_its_own(counts):
    with serial_blas():
        with limit(2):
            assert counts() == {2}
        assert counts() == {1}
    assert counts() == {3}


def test_a_large_call_gets_the_users_count_unless_another_solve_runs(counts):
    with serial_blas():
        with threaded_blas():
            assert counts() == {3}
        with threaded_blas(False):
            assert counts() == {1}
        with elsewhere(limit(2)), threaded_blas():
            assert counts() == {2}
        with elsewhere(serial_blas()), threaded_blas():
            assert counts() == {1}


class MKL(threading.local):
    """A thread's count is its own, and 0 means that of the process."""

    internal_api, threading_layer, own = "mkl", "intel", 0

    def get_num_threads(self):
        return self.own or 3

    def set_num_threads(self, count):
        previous, self.own = self.own, count
        return previous


class OpenBLASOnOpenMP(MKL):
    internal_api, threading_layer, own = "openblas", "openmp", 3


@pytest.fixture
def install(monkeypatch):
    """Makes the given controllers the only ones, on a machine with four cores."""

    def install(*libraries):
        found = SimpleNamespace(lib_controllers=libraries, select=lambda user_api: found)
        monkeypatch.setattr(threadpoolctl, "ThreadpoolController", lambda: found)
        monkeypatch.setattr(blas, "_libraries", cache(blas._libraries.__wrapped__))

    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4), raising=False)
    for name in blas.LIMIT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    with ThreadPoolExecutor(8) as pool:
        monkeypatch.setattr(threads, "_pool", lambda: pool)
        yield install


def on_the_pool(width, look=lambda: None):
    """What each thread of the pool sees. Tasks wait until ``width`` of them run at once."""
    barrier, seen = threading.Barrier(width, timeout=PATIENCE), {}

    def task(_):
        seen[threading.get_ident()] = look()
        barrier.wait()

    for_each(task, range(10 * width), np.inf)
    return list(seen.values())


@pytest.mark.parametrize("kind", [MKL, OpenBLASOnOpenMP])
def test_with_a_count_for_each_thread_the_pool_is_wide_and_each_thread_serial(install, kind):
    install(library := kind())
    assert on_the_pool(3, library.get_num_threads) == [1, 1, 1]
    assert library.own == kind.own
    library.set_num_threads(2)
    assert on_the_pool(2, library.get_num_threads) == [1, 1]
    assert library.own == 2


def test_with_a_count_for_each_thread_every_solve_holds_and_restores_its_own(install):
    install(library := MKL())
    with elsewhere(serial_blas()):
        with serial_blas():
            assert library.get_num_threads() == 1
        assert library.get_num_threads() == 3
    with serial_blas():
        with threaded_blas():
            assert library.get_num_threads() == 3
        assert library.get_num_threads() == 1


@pytest.mark.parametrize(
    "libraries", [[], [SimpleNamespace(internal_api="openblas", threading_layer="disabled")]]
)
def test_without_a_controller_the_pool_has_the_cores_that_it_is_allowed(
    install, monkeypatch, libraries
):
    install(*libraries)
    assert len(on_the_pool(4)) == 4
    with elsewhere(serial_blas()):
        assert len(on_the_pool(2)) == 2
    monkeypatch.setenv("OMP_NUM_THREADS", "3,1")
    assert len(on_the_pool(3)) == 3
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "1")
    assert len(on_the_pool(1)) == 1


def test_a_helpers_error_reaches_the_caller_and_ends_the_hold(counts):
    def look():
        if threading.current_thread().name.startswith("svmqp"):
            raise KeyError

    with limit(2):
        barrier = threading.Barrier(2, timeout=PATIENCE)
        with pytest.raises(KeyError):
            for_each(lambda _: (barrier.wait(), look()), range(2), np.inf)
        assert counts() == {2}


def in_a_child(function):
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=lambda: writer.send(function()))
    child.start()
    writer.close()
    try:
        assert reader.poll(PATIENCE), "the child is deadlocked"
        return reader.recv()
    finally:
        child.kill()
        child.join()


def precisions():
    before = ctx.prec
    with flint_precision(200):
        return before, ctx.prec


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
class TestFork:
    def test_during_another_threads_high_precision(self):
        @contextmanager
        def nested():
            with flint_precision(300), flint_precision(400):
                yield

        before = ctx.prec
        with elsewhere(nested()):
            assert in_a_child(precisions) == (before, 200)
            assert ctx.prec == 400

    def test_during_its_own_high_precision(self):
        with flint_precision(300):
            assert in_a_child(precisions) == (300, 200)

    def test_during_another_threads_solve(self, counts):
        def child():
            with limit(2):
                width = len(on_the_pool(2))
            return width, counts()

        with limit(2):
            on_the_pool(2)  # the child inherits a pool whose threads it lacks
        with elsewhere(serial_blas()):
            assert in_a_child(child) == (2, {3})

    def test_during_its_own_solve(self, counts):
        with ExitStack() as solve:
            solve.enter_context(serial_blas())
            assert in_a_child(lambda: (counts(), solve.close(), counts())) == ({1}, None, {3})

    def test_while_other_threads_come_and_go(self, counts):
        stop = threading.Event()

        def churn():
            while not stop.is_set():
                with serial_blas(), flint_precision(300):
                    pass

        def child():
            with elsewhere(serial_blas()):
                held = counts()
            return held, counts(), precisions()

        expected = ({1}, {3}, (ctx.prec, 200))
        with ThreadPoolExecutor(2) as pool:
            running = [pool.submit(churn) for _ in range(2)]
            try:
                assert [in_a_child(child) for _ in range(8)] == [expected] * 8
            finally:
                stop.set()
        assert [future.exception() for future in running] == [None, None]
