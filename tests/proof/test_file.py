"""A saved proof: what the checker says of it, and what it says of a file that is none."""

import hashlib
import json
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq

import svmqp
from svmqp.analysis.proof import Inseparability, ProgramProof, checker
from tests.proof.evidence import proof_from, refused

#: Minimise ½w² + Σξ where w + b ≥ 1 − ξ₀ and w − b ≥ 1 − ξ₁. v is b, ξ₀, ξ₁, f₀ and f₁.
BY_HAND = """{
"format": "svmqp-proof", "version": 1, "note": "", "theorem": "margins",
"claims": {"objective": ["1/2", "1/2"], "w": [["1", "1"]]},
"program": {
  "functions": [{
    "kernel": {"name": "linear", "gamma": "0", "coef0": "0", "degree": 1},
    "r": "1", "outputs": 1, "columns": 1, "rows": [{"0": "1"}, {"0": "-1"}]}],
  "nonneg": [false, true, true], "R": ["0", "0", "0"], "c": ["0", "1", "1", "0", "0"],
  "constant": "0",
  "constraints": [
    {"a": {"0": "1", "1": "1", "3": "1"}, "t": "1", "equal": false},
    {"a": {"0": "-1", "2": "1", "4": "-1"}, "t": "1", "equal": false}]},
"evidence": {"bits": 0, "alpha": ["1/2", "1/2"], "z": [], "u": [], "sigma": "0"}}"""
PROBLEM = svmqp.KernelDual([[1], [-1]], [1, 0])


def changed(*edits):
    text = BY_HAND
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text.encode()


def sha256(value):
    return hashlib.sha256(json.dumps(value, separators=(",", ":")).encode()).hexdigest()


def test_a_file_written_by_hand_and_what_is_said_of_it(tmp_path):
    (path := tmp_path / "proof.json").write_text(BY_HAND)
    program = json.loads(BY_HAND)["program"]
    holds, text = checker.verdict(path)
    assert holds
    assert text.splitlines() == [
        "The proof holds.",
        "program     1 function(s), 3 variables, 2 inequalities, 0 equalities",
        f"  SHA-256   {sha256(program)}",
        "data        2 x 1, linear kernel",
        f"  SHA-256   {sha256(program['functions'][0]['rows'])}",
        "margins     1 of sign +1 and 1 of sign -1 on 2 row(s), heights 1, plain loss at prices 1, "
        "1 free offset(s) at prices 0",
        "objective   exactly 1/2",
        "w           within 0 of the multipliers' w",
        "b           exactly 0",
        "rows        0 proven to violate the margin, 2 on it, 0 clear of it",
    ]
    assert proof_from(PROBLEM, "1/2 1/2").statement() == text


def test_save_writes_that_file(tmp_path):
    proof_from(PROBLEM, "1/2 1/2").save(path := tmp_path / "proof.json")
    saved, expected = json.loads(path.read_text()), json.loads(BY_HAND)
    expected["claims"] |= {"w_error": "0", "b_interval": [["0", "0"], ["0", "0"]]}
    assert saved | {"note": ""} == expected
    assert saved["note"].startswith(f"{PROBLEM!r}. Unknowns, in order: ")


def test_an_endless_interval_is_saved(tmp_path):
    proof = proof_from(svmqp.NuClassification([[0], [1]], [0, 1], nu=1), "1 1")
    proof.save(path := tmp_path / "proof.json")
    assert json.loads(path.read_text())["claims"]["b_interval"] == [["-inf"] * 2, ["inf"] * 2]
    assert "b           from -inf to inf" in checker.verdict(path)[1]


def test_fractions_longer_than_python_prints_are_saved(tmp_path):
    proof_from(PROBLEM, [Fraction(1, 3**10_000)] * 2).save(path := tmp_path / "proof.json")
    assert checker.verdict(path)[0]


def test_printed_bounds_are_rounded_outward():
    third = fmpq(10**40 + 1, 3 * 10**40)
    assert checker._between(third, third) == f"from 0.{'3' * 25} to 0.{'3' * 24}4"
    longest = fmpq(10**24)
    assert checker._between(longest, longest) == f"exactly 1{'0' * 24}"
    assert checker._between(10 * longest, 10 * longest).startswith("from ")
    assert checker._between(fmpq(-2, 3), fmpq(-1, 3)) == f"from -0.{'6' * 24}7 to -0.{'3' * 25}"


@pytest.mark.parametrize(
    "edits",
    [
        ("{", "\ufeff{"),
        ('"1/2", "1/2"], "z"', '"2/4", "1/2"], "z"'),
        ('"3": "1"', '"3": "1", "2": "0"'),
        ('"degree": 1', '"degree": 20'),
        ('"degree": 1', '"degree": 0'),
        ('"gamma": "0"', f'"gamma": "{"0" * checker.MAX_DIGITS}"'),
        ('"gamma": "0"', f'"gamma": "{int(sys.float_info.max)}"'),
        ('"coef0": "0"', f'"coef0": "-1/{2**1074}"'),
    ],
    ids=lambda edits: ascii(edits[1][:20]),
)
def test_what_changes_nothing_is_accepted(edits):
    assert checker.check(changed(*edits))[1]["objective"] == (fmpq(1, 2),) * 2


FAULTS = [
    ("is not JSON, or is cut short, at line 13", '"0"}}', '"0"}'),
    ("endless number", '"version": 1', '"version": ' + "1" * 5000),
    ("endless number or nesting", '"z": []', '"z": ' + "[" * 100_000),
    ("is no svmqp-proof", BY_HAND, "[]"),
    ("is no svmqp-proof", "svmqp-proof", "svmqp-answer"),
    ("is no svmqp-proof", "svmqp-proof", "svmqp-proofs"),
    ("only version 1", '"version": 1', '"version": 2'),
    ("only version 1", '"version": 1', '"version": 0'),
    ("version must be of the type int", '"version": 1', '"version": true'),
    ("has a key twice", '"r": "1"', '"r": "2", "r": "1"'),
    ("evidence must have just the keys", '"bits": 0,', ""),
    ("evidence must have just the keys", '"bits": 0,', '"bits": 0, "more": 0,'),
    ("z must be of the type list", '"z": []', '"z": {}'),
    ("rows must be of the type dict", '{"0": "1"}, {', "[], {"),
    ("keys in a must be places", '"3": "1"', '"-2": "1"'),
    ("keys in a must be places", '"3": "1"', '"03": "1"'),
    *(
        ("number in t is not written", '"t": "1"', f'"t": {text}')
        for text in ("1", '"1.0"', '"1/0"', '"1e99999999"', '"1\\n"', '"\\u0661"', "null")
    ),
    ("number in t has over", '"t": "1"', f'"t": "{"1" * (4 * 10**6 + 1)}"'),
    *(
        ("number in rows is not one that a float64", '{"0": "1"}', f'{{"0": "{text}"}}')
        for text in ("1/3", "1/10", 2**1024, -(2**1024), f"1/{2**1075}")
    ),
    ("theorem is unknown", '"margins"', '"trust"'),
    ("has no claim 'x'", '"w":', '"x":'),
    ("w is not what the evidence gives", '[["1", "1"]]', '[["1", "2"]]'),
    ("w is not what the evidence gives", '[["1", "1"]]', '[["0", "1"]]'),
    ("takes no point", '"z": []', '"z": ["0"]'),
    ("takes no point", '"u": []', '"u": ["0"]'),
    ("takes no point", '"sigma": "0"', '"sigma": "1"'),
    ("nonneg and R differ", "true, true]", "true]"),
    ("nonneg and R differ", "true, true]", "true, true, true]"),
    ("negative curvature", '"R": ["0"', '"R": ["-1/9"'),
    ("kernel is unknown", "linear", "cubic"),
    ("gamma is negative", '"gamma": "0"', '"gamma": "-1/8"'),
    ("degree is out of range", '"degree": 1', '"degree": 21'),
    ("degree is out of range", '"degree": 1', '"degree": -1'),
    ("no norm, no output or no row", '"r": "1"', '"r": "0"'),
    ("no norm, no output or no row", '"outputs": 1', '"outputs": 0'),
    ("no norm, no output or no row", '{"0": "1"}, {"0": "-1"}', ""),
    ("columns is out of range", '"columns": 1', '"columns": 1000001'),
    ("columns is out of range", '"columns": 1', '"columns": -1'),
    ("too many columns", '"columns": 1', '"columns": 0'),
    ("c needs one entry", '"outputs": 1', f'"outputs": {10**20}'),
    ("c needs one entry", '"c": [', '"c": ["0", '),
    ("unknown that the program lacks", '"4": "-1"', '"5": "-1"'),
    ("precision is not the kernel's", '"bits": 0', '"bits": 1'),
    ("precision is not the kernel's", '"bits": 0', '"bits": -1'),
    ("precision is not the kernel's", "linear", "rbf"),
    ("precision is not the kernel's", "linear", "sigmoid", '"bits": 0', '"bits": 4097'),
    ("allows slack", '"margins"', '"not separable"'),
]


@pytest.mark.parametrize("case", FAULTS, ids=lambda case: case[0])
def test_each_fault_is_named(case):
    with refused(case[0]):
        checker.check(changed(*case[1:]))


@pytest.mark.parametrize("bits", [1, 4096])
def test_the_range_of_precisions(bits):
    claims = '"objective": ["1/2", "1/2"], "w": [["1", "1"]]'
    content = changed("linear", "rbf", '"bits": 0', f'"bits": {bits}', claims, "")
    low, high = checker.check(content)[1]["objective"]
    assert low < 2 < high + fmpq(1, 10**9)  # with γ = 0, w is of no use


def test_a_file_too_large_for_memory(monkeypatch):
    def exhausted(content):
        raise MemoryError

    monkeypatch.setattr(checker, "check", exhausted)
    holds, text = checker.verdict(__file__)
    assert (holds, "out of memory" in text) == (False, True)


@pytest.mark.parametrize(
    ("problem", "alpha", "words"),
    [
        (
            svmqp.MaximalMargin([[1], [-1], [2]], [1, 0, 1]),
            "1/2 1/2 0",
            "2 of sign +1 and 1 of sign -1 on 3 row(s), heights 1, hard on 3, 1 free",
        ),
        (svmqp.SlackBudget([[1], [-1]], [1, 0], budget=1), "1/4 1/4", "a budget of 1, 1 free"),
        (
            replace(PROBLEM, intercept="none", sample_weight=[1 / 3, 2]),
            "0 0",
            "plain loss at prices about 0.333333 to 2, no intercept",
        ),
        (replace(PROBLEM, C=1 + 1e-9), "0 0", "prices about 1.00000, "),
        (replace(PROBLEM, C=10 - 1e-9), "0 0", "prices about 10.0000, "),
        (svmqp.EpsilonSVR([[0]], [0]), "0 0", "of sign -1 on 1 row(s)"),
        (
            replace(PROBLEM, intercept="penalised", intercept_scaling=2),
            "0 0",
            "a penalised intercept of curvature 0.25\n",
        ),
        (
            replace(PROBLEM, X=np.eye(2), kernel=svmqp.Precomputed(), intercept="none"),
            "0 0",
            "w is any sum over the rows with weight\n",
        ),
        (
            replace(PROBLEM, kernel=svmqp.Polynomial(3, 0.1, 2)),
            "0 0",
            "polynomial kernel, gamma 0.1, coef0 2.0, degree 3\n",
        ),
        (replace(PROBLEM, kernel=svmqp.Polynomial(1, 1, -1)), "0 0", "have the dual's total"),
        (PROBLEM, "0 0", "within 2.1 of"),
    ],
)
def test_the_statement_says_which_problem_it_is(problem, alpha, words):
    assert words in proof_from(problem, alpha).statement()


def test_the_statement_of_inseparability(tmp_path):
    proof = Inseparability(svmqp.MaximalMargin([[0], [0]], [0, 1]), (1, 1))
    *_, margins, conclusion = proof.statement().splitlines()
    assert (margins[:7], conclusion[:28]) == ("margins", "conclusion  no hyperplane in")
    proof.save(path := tmp_path / "proof.json")
    assert repr(proof.problem) in path.read_text()


def test_without_an_intercept_only_hyperplanes_through_the_origin_are_ruled_out():
    """The point 3/2 separates these."""
    problem = svmqp.KernelDual([[1], [2]], [0, 1], C=np.inf, intercept="none")
    proof = Inseparability(problem, (Fraction(4, 3), Fraction(2, 3)))
    assert "no hyperplane through the origin" in proof.statement()


def test_a_sigmoid_kernel_is_stated_with_its_settings():
    problem = replace(PROBLEM, X=np.eye(2), kernel=svmqp.Sigmoid(2, 0.5))
    assert "sigmoid kernel, gamma 2.0, coef0 0.5\n" in proof_from(problem, "0 0", 64).statement()


def test_a_declared_program_is_saved_and_stated(tmp_path):
    w, x = svmqp.Function("w", outputs=2), svmqp.Variable("x")
    program = svmqp.minimize(svmqp.sum_squares(w) + x, alpha=w([[1]]) >= 1, beta=x == 3)
    evidence = checker.Evidence(0, (2, 2, 1), (3,), (1, 1), 0)
    proof = ProgramProof(program, evidence, (5, 5), 0)
    assert proof.multipliers == {"alpha": (2, 2), "beta": (1,)}
    proof.save(path := tmp_path / "proof.json")
    assert checker.verdict(path) == (True, proof.statement())
    assert json.loads(path.read_text())["note"].startswith(repr(program))
    assert [line for line in proof.statement().splitlines()[1:] if "SHA" not in line] == [
        "program     1 function(s), 1 variables, 2 inequalities, 1 equalities",
        "data        1 x 1, linear kernel, 2 outputs",
        "objective   exactly 5",
        "w           within 0 of the multipliers' w",
    ]
    plain = svmqp.minimize(x, beta=x == 3)
    proof = ProgramProof(plain, checker.Evidence(0, (1,), (3,), (), 0), (3, 3), 0)
    assert proof.statement().endswith("objective   exactly 3")


def test_a_file_that_cannot_be_read(tmp_path):
    holds, text = checker.verdict(tmp_path / "missing.json")
    assert (holds, "cannot be read" in text) == (False, True)
    (path := tmp_path / "binary").write_bytes(b"\x80\xff\xfe\x81")
    holds, text = checker.verdict(path)
    assert (holds, "is not text" in text) == (False, True)
