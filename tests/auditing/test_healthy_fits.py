"""Default fits on real data pass, unless other means show that they really are off."""

import pytest

import svmqp
from benchmarks.audit_calibration import fits, independent_error

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def share_that_passes(folder):
    passed = []
    for name, model, X, y in fits(folder):
        report = svmqp.audit_estimator(model.fit(X, y), X, y, diagnose=False)
        if not report.ok:
            miss = independent_error(model, X, y, report)
            assert miss.share > report.tol, f"{name}, {model}: {report}"
        passed.append(report.ok)
    return sum(passed) / len(passed)


def test_no_false_alarm_on_the_bundled_data():
    assert share_that_passes(None) >= 0.95


def test_no_false_alarm_on_the_public_data(data_folder):
    assert share_that_passes(data_folder) >= 0.95
