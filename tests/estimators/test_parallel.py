from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_allclose

from svmqp.estimators import SVC, WarmGridSearchCV, leave_one_out
from tests.estimators.samples import real


def work(n_jobs):
    X, y = real("wine", 40)
    model = SVC(kernel="linear", C=0.05)
    search = WarmGridSearchCV(model, {"C": [0.01, 1]}, cv=2, n_jobs=n_jobs).fit(X, y)
    return (
        SVC(n_jobs=n_jobs).fit(X, y).decision_function(X),
        search.cv_results_["mean_test_score"],
        leave_one_out(model, X, y, n_jobs=n_jobs).predictions,
    )


def test_threads_agree():
    X, y = real("digits", 100)
    expected = SVC().fit(X, y).decision_function(X)
    with ThreadPoolExecutor(3) as pool:
        for model in pool.map(lambda n_jobs: SVC(n_jobs=n_jobs).fit(X, y), [None, 2, 3]):
            assert_allclose(model.decision_function(X), expected, atol=1e-11)


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_does_the_solves():
    distributed = pytest.importorskip("distributed")
    expected = work(None)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    # Even without a dashboard the scheduler opens an HTTP port. Let it be any free one.
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, scheduler_kwargs=scheduler, **settings) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        found = work(-1)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) >= 3
    for result, reference in zip(found, expected, strict=True):
        assert_allclose(result, reference, atol=1e-11)
