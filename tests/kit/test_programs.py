"""Solvers that are other programs, through ``Command`` and through ``svmqp check``."""

import json
import os
import pickle
import select
import shutil
import sys

import pytest
from typer.testing import CliRunner

import svmqp
from svmqp.cli import app
from svmqp.testing import Command, corpus, score

CASE = corpus()["two-points"]
#: A solver for two rows of one feature, which knows only the documented files.
SOLVER = """
problem = json.load(open(sys.argv[-2]))
(low,), (high,) = problem["X"]
w = 2 / (high - low)
answer = {"format": "svmqp-answer", "version": 1, "w": [w], "b": -w * (high + low) / 2}
"""
WRITE = "json.dump(answer, open(sys.argv[-1], 'w'))\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def python(code):
    return [sys.executable, "-S", "-c", f"import json, os, sys, time\n{code}"]


def svmqp_command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.mark.parametrize(
    ("code", "outcome", "words"),
    [
        (SOLVER + WRITE, "pass", ""),
        (SOLVER + WRITE + "os.write(1, bytes(range(256)) * 20000)", "pass", ""),
        (SOLVER + "assert not sys.stdin.read()\n" + WRITE, "pass", ""),
        (SOLVER + "answer['b'] = 1\n" + WRITE, "wrong", "off by"),
        (SOLVER + "answer['b'] = 1; print('Warning: tired')\n" + WRITE, "warned", "tired"),
        (SOLVER + "answer['w'] = [1, 2]\n" + WRITE, "unreadable", "columns"),
        (
            SOLVER + WRITE + "sys.exit('oh \\x1b[2J no')",
            "crashed",
            "code 1. Its output ended: oh ?",
        ),
        ("", "unreadable", "No answer.json was written"),
        ("open(sys.argv[-1], 'w').write('{[')", "unreadable", "answer.json is not valid JSON"),
        ("open(sys.argv[-1], 'wb').write(b'\\xff\\0')", "unreadable", "UTF-8"),
        ("sys.exit(77)", "unsupported", "77"),
        pytest.param("os.kill(os.getpid(), 9)", "crashed", "signal 9", marks=posix),
        pytest.param("os.mkfifo(sys.argv[-1])", "unreadable", "No answer.json", marks=posix),
    ],
    ids=lambda value: value[-25:],
)
def test_outcomes(code, outcome, words):
    (result,) = score(Command(python(code)), CASE).results
    assert result.outcome == outcome
    assert words in result.detail


@posix
def test_the_time_limit_ends_the_program_and_its_children(tmp_path):
    """Both hold a pipe open, which reaches its end only when both are gone."""
    os.mkfifo(tmp_path / "pipe")
    pipe = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    code = "os.write(os.open(sys.argv[1], os.O_WRONLY), b'up'); os.fork(); time.sleep(60)"
    card = score(Command([*python(code), tmp_path / "pipe"], time_limit=2), CASE)
    assert card.counts["timed out"] == 1
    assert os.read(pipe, 9) == b"up"
    assert select.select([pipe], [], [], 20)[0]
    assert os.read(pipe, 9) == b""
    os.close(pipe)


def test_arguments_reach_the_program_as_they_are():
    word = "a b; $HOME * `x`"
    fit = Command([*python(f"assert sys.argv[1] == {word!r}" + SOLVER + WRITE), word])
    assert score(pickle.loads(pickle.dumps(fit)), CASE).verdict == "pass"


def test_the_paths_can_be_placed():
    code = "sys.argv[1:] = sys.argv[2], sys.argv[1].removeprefix('--out=')" + SOLVER + WRITE
    assert score(Command([*python(code), "--out={answer}", "{problem}"]), CASE).verdict == "pass"


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ("svm-train -q", {}, "list of words"),
        (["./no-such-solver"], {}, "not found"),
        ([sys.executable, "{problem}"], {}, "both"),
        ([sys.executable], {"protocol": "xml"}, "protocol"),
        ([sys.executable], {"time_limit": 0}, "time_limit"),
    ],
)
def test_bad_commands(arguments, options, words):
    with pytest.raises(svmqp.InputError, match=words):
        Command(arguments, **options)


@needs("svm-train")
def test_check_passes_the_real_svm_train():
    result = svmqp_command("check", "--json", "--", "svm-train", "-e", "1e-8")
    card = json.loads(result.stdout)
    assert (result.exit_code, card["verdict"]) == (0, "pass")
    assert card["counts"]["pass"] == len(card["cases"]) > 100


@needs("svm-train")
def test_check_fails_a_loose_svm_train_with_code_that_repeats_it():
    result = svmqp_command("check", "--case", "overlap-rbf", "--", "svm-train", "-e", "0.5")
    assert result.exit_code == 1
    with pytest.raises(AssertionError, match="1 wrong"):
        exec(result.stdout.partition("To repeat it:")[2], {})


@needs("liblinear-train")
def test_check_passes_the_real_liblinear():
    limits = ["--difficulty", "easy", "--no-large"]
    result = svmqp_command("check", *limits, "--", "liblinear-train", "-e", "1e-8")
    assert result.exit_code == 0
    assert "PASS: of 68 cases, 68 pass." in result.stdout


@pytest.mark.parametrize("protocol", ["libsvm", "liblinear"])
def test_a_problem_that_the_protocol_cannot_state_is_declined(protocol):
    card = score(Command(python(""), protocol=protocol), corpus()["budget-wide"])
    assert card.counts["unsupported"] == 1


@pytest.mark.parametrize(
    ("options", "code", "exit_code", "words"),
    [
        ([], SOLVER + WRITE, 0, "PASS"),
        ([], "", 1, "1 unreadable"),
        (["--expect-failure", "two-points=not yet"], "", 0, "1 of the failures expected"),
        (["--expect-failure", "two-points"], "", 2, "NAME=REASON"),
        (["--case", "three-points"], "", 2, "no case 'three-points'"),
        ([], "sys.exit(77)", 3, "UNDECIDED"),
    ],
)
def test_exit_codes(options, code, exit_code, words):
    result = svmqp_command("check", "--case", "two-points", *options, "--", *python(code))
    assert result.exit_code == exit_code
    assert words in result.output


def test_corpus_lists_and_exports(tmp_path):
    limits = ["--kernel", "rbf,poly", "--tag", "empty-support", "--loss", "plain"]
    limits += ["--intercept", "free"]
    (line,) = svmqp_command("corpus", *limits).stdout.splitlines()
    assert line.startswith("svr-all-inside-tube-rbf  medium")
    assert svmqp_command("corpus", tmp_path, *limits).exit_code == 0
    assert (tmp_path / "svr-all-inside-tube-rbf.problem.json").exists()
    assert svmqp_command("corpus", tmp_path, *limits).exit_code == 2
