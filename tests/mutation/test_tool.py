"""The mutation run is itself tried on a small judge, with good tests and with poor ones."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.mutation.mutants import mutants_of

JUDGE = """
LIMIT = 3

class Judge:
    @staticmethod
    def accepts(error):
        return abs(error) <= LIMIT
"""
ONE_SIDED = """
from judge import Judge

def test_limit():
    assert Judge.accepts(3)
    assert not Judge.accepts(4)
"""
BLIND_SPOT = "judge.py::Judge.accepts: abs(error) => error"


def run(folder, tests, harmless=()):
    (folder / "judge.py").write_text(JUDGE)
    (folder / "test_judge.py").write_text(tests)
    (folder / "table.toml").write_text(
        "[small]\nsources = ['judge.py']\ntests = ['test_judge.py']\n"
        f"harmless = [{{mutants = {json.dumps(harmless)}}}]"
    )
    command = [sys.executable, "-m", "tests.mutation", "--table", "table.toml"]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_check_without_a_test_is_found(tmp_path):
    status, output = run(tmp_path, ONE_SIDED)
    assert status == 1
    assert f"SURVIVED line 7: {BLIND_SPOT}" in output
    assert "5 mutants, 4 killed" in output


def test_a_listed_survivor_passes_until_a_test_kills_it(tmp_path):
    assert run(tmp_path, ONE_SIDED, [BLIND_SPOT])[0] == 0
    status, output = run(tmp_path, ONE_SIDED + "    assert not Judge.accepts(-4)", [BLIND_SPOT])
    assert status == 1
    assert f"STALE: {BLIND_SPOT}" in output


def test_a_test_that_fails_anyway_kills_nothing(tmp_path):
    status, output = run(tmp_path, ONE_SIDED + "    assert Judge.accepts(5)")
    assert status == 1
    assert "fails with nothing mutated" in output


def test_names_outlast_a_move(tmp_path):
    def names(source):
        (tmp_path / "judge.py").write_text(source)
        return {mutant.name for mutant in mutants_of(tmp_path / "judge.py")}

    assert names(JUDGE) < names("def other(x):\n    return abs(x)\n" + JUDGE)
