"""A proof is saved, and then checked by the command or by a copy of the checker."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import flint
import pytest
from typer.testing import CliRunner

import svmqp
from svmqp.analysis.proof import checker
from svmqp.cli import app
from tests.proof.saved import PROBLEMS, proof_of, text_of

DATA = "x,kind\n0,a\n1,a\n4,b\n5,b\n"


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def test_the_checker_imports_only_python_and_flint():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text("utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [a.name for node in nodes if isinstance(node, ast.Import) for a in node.names]
    assert {name.split(".")[0] for name in modules} - sys.stdlib_module_names == {"flint"}


def test_a_copy_of_the_checker_needs_no_other_package(tmp_path):
    """Python starts without its installed packages, in a folder that has only python-flint."""
    shutil.copy(checker.__file__, tmp_path)
    (tmp_path / "flint").symlink_to(Path(flint.__file__).parent, target_is_directory=True)

    def python(*words):
        command = [sys.executable, "-E", "-S", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    assert "No module named" in python("-c", "import svmqp").stderr
    for name in ("gaussian", "precomputed", "least squares", "not separable"):
        (tmp_path / "proof.json").write_text(text_of(name))
        done = python("checker.py", "proof.json")
        assert (done.returncode, done.stdout) == (0, proof_of(name).statement() + "\n")
    (tmp_path / "proof.json").write_text(text_of("nu")[:-9])
    done = python("checker.py", "proof.json")
    assert (done.returncode, done.stderr) == (1, "")
    assert "cut short" in done.stdout
    assert "Usage" in python("checker.py").stderr


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_file_proves_what_its_proof_does(name, tmp_path):
    proof_of(name).save(tmp_path / "proof.json")
    done = run("check-proof", tmp_path / "proof.json")
    assert (done.exit_code, done.stdout) == (0, proof_of(name).statement() + "\n")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(path, data):
        with path.open("wb") as file:
            file.write(data[:10])
        raise OSError(28, "No space left on device")

    (path := tmp_path / "proof.json").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(svmqp.InputError, match="No space left"):
        proof_of("nu").save(path)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("proof.json", "old")]


def test_prove_and_check_proof(tmp_path):
    (data := tmp_path / "data.csv").write_text(DATA)
    made = run("prove", data, "-C", 10, "--save", path := tmp_path / "proof.json")
    checked = run("check-proof", path)
    assert (made.exit_code, checked.exit_code) == (0, 0)
    assert "exactly 2/9" in checked.stdout
    assert checked.stdout in made.stdout
    path.write_text(path.read_text().replace('"2/9"', '"1/9"', 1))
    checked = run("check-proof", path)
    assert checked.exit_code == 1
    assert "objective is not what the evidence gives" in checked.stdout
    assert run("check-proof", tmp_path / "missing.json").exit_code == 1
    assert run("check-proof", data).exit_code == 1


def test_prove_takes_a_problem_file_and_shows_that_no_hard_margin_exists(tmp_path):
    svmqp.io.write_problem(data := tmp_path / "problem.json", PROBLEMS["not separable"])
    done = run("prove", data)
    assert done.exit_code == 0
    assert "no hyperplane in feature space separates the classes" in done.stdout


def test_prove_does_not_overwrite_its_data(tmp_path):
    (data := tmp_path / "data.csv").write_text(DATA)
    assert run("prove", data, "--save", data).exit_code == 2
    assert data.read_text() == DATA


def test_prove_says_when_there_is_no_proof(tmp_path):
    rows = [[0.1 + 0.2 * k] for k in range(9)]
    K = svmqp.Linear()(rows, rows)
    problem = svmqp.KernelDual(K, [0] * 5 + [1] * 4, kernel=svmqp.Precomputed())
    svmqp.io.write_problem(data := tmp_path / "problem.json", problem)
    done = run("prove", data, "--save", tmp_path / "proof.json")
    assert done.exit_code == 3
    assert "semidefinite" in done.stderr
    assert not (tmp_path / "proof.json").exists()
