"""What must work on a machine unlike the developer's."""

import contextlib
import importlib
import io
import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core import config

import svmqp
from svmqp.core.printing import SPELL_OUT

PROBLEM = svmqp.PenalizedPrimal([[0], [1], [2]], ["α", "木", "木"])
LOOP = """
from svmqp.core.jit import jit

@jit("f")
def twice(x):
    return 2 * x
"""


@pytest.fixture(scope="module")
def printed_things():
    program = PROBLEM.program()
    report = svmqp.audit(PROBLEM, alpha=np.zeros(3), w=[3], b=0)
    things = [
        PROBLEM,
        PROBLEM.qp("dual"),
        PROBLEM.solve(),
        report,
        [report],
        svmqp.InputError("ν ≤ 1"),
        [svmqp.InputError("ν ≤ 1")],
        svmqp.Variable("xi", 3) >= 0,
        svmqp.L1Primal(PROBLEM.X, PROBLEM.y),
    ]
    return [*things, program, program.derivation(), program.solve()]


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii", "utf-8"])
def test_everything_prints_in_any_encoding(printed_things, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    with contextlib.redirect_stdout(stream):
        print(*printed_things, flush=True)
    text = stream.buffer.getvalue().decode(encoding)
    assert ("ξᵢ ≥ 0" in text) == (encoding == "utf-8")
    assert "ξᵢ ≥ 0" in text or "xi_i >= 0" in text or "xi_i ≥ 0" in text
    assert "\\u" not in text.replace("\\u6728", "")


@pytest.mark.parametrize(
    ("text", "spelt"),
    [
        ("½‖w‖² + C Σξᵢ", "0.5||w||^2 + C sum xi_i"),
        ("Σαᵢyᵢxᵢ ≤ 2ν", "sum alpha_i y_i x_i <= 2 nu"),
        ("Kᵢⱼ − xᵀx′", "K_ij - x^T x'"),
        ("w⁺ − w⁻", "w^+ - w^-"),
        ("木", "\\u6728"),
    ],
)
def test_symbols_are_spelt_out(text, spelt):
    assert text.encode("ascii", SPELL_OUT).decode() == spelt


def test_the_command_prints_its_help_in_cp1252():
    words = [sys.executable, "-m", "svmqp", "solve", "--help"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    shown = subprocess.run(words, env=environment, capture_output=True, check=True).stdout
    assert b"--gamma" in shown
    assert b"\\u" not in shown


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 40], ids=["empty", "cut short"])
def test_a_damaged_numba_cache_heals_itself(tmp_path, monkeypatch, suffix, kept):
    (tmp_path / "cached_loop.py").write_text(LOOP)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delitem(sys.modules, "cached_loop", raising=False)
    module = importlib.import_module("cached_loop")
    assert module.twice(1.0) == 2
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert importlib.reload(module).twice(2.0) == 4
    assert file.stat().st_size > kept
