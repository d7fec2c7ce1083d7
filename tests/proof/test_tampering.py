"""Any change to a saved proof is rejected, or leaves a statement that another solver confirms."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svmqp.analysis.proof import checker
from tests.proof.saved import PROBLEMS, document_of, gram, solved, text_of

#: What the other solver's objective and unknowns are good to.
OBJECTIVE, UNKNOWNS = 1e-6, 1e-3
STEPS = [Fraction(sign, 2**bits) for bits in (0, 1, 3, 10, 40, 400) for sign in (1, -1)]
WORDS = [
    "linear",
    "polynomial",
    "rbf",
    "sigmoid",
    "precomputed",
    "optimum",
    "margins",
    "not separable",
]
ODD = [None, True, 0, -1, 10**30, 0.5, math.nan, "", "1/0", "1e9", "inf", "9" * 400, [], {}, [[]]]


def places(value, path=()):
    """The path to everything inside a JSON value."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield (*path, key)
        yield from places(value[key], (*path, key))


def holder(document, path):
    for key in path[:-1]:
        document = document[key]
    return document


def is_number(value):
    return isinstance(value, str) and value.lstrip("-")[:1].isdigit()


def plausible(value):
    """Values of the same kind, which get past the reading of the file."""
    if is_number(value):
        x = Fraction(value)
        return [str(other) for other in (0, -x, 2 * x, x / 2, *(x + step for step in STEPS))]
    if isinstance(value, bool | int):
        return [not value] if isinstance(value, bool) else [value - 1, value + 1, value // 8]
    if isinstance(value, list) and value:
        return [value[1:], value[:-1], [*value, value[-1]], value[::-1], value[1:] + value[:1]]
    if isinstance(value, dict) and value:
        moved = [dict(zip(value, list(value.values())[::-1], strict=True))]
        return [*moved, dict(list(value.items())[1:]), value | {"0": "1"}, value | {"99": "1"}]
    return WORDS


def outcome(document):
    """The derived claims, or None. Any error but a rejection fails the test."""
    try:
        read, claims = checker.check(json.dumps(document).encode())
    except checker.Rejected:
        return None
    assert checker.report(read.theorem, read.program, claims).startswith("The proof holds.")
    return claims


def assert_convex_where_it_counts(document):
    """A kernel may be indefinite only on rows without weight, or where free offsets fix Σu."""
    assert document["theorem"] != "optimum"
    margins = checker.margins_of(checker.parse(json.dumps(document)).program)
    rows = sorted({c.row for c in margins.constraints if c.price})
    K = gram(document["program"]["functions"][0])[np.ix_(rows, rows)]
    centring = np.eye(len(rows)) - (1 / len(rows) if margins.totals else 0)
    assert np.linalg.eigvalsh(centring @ K @ centring)[0] > -1e-9


def assert_true(document, claims):
    if (truth := solved(document["program"])) is None:
        assert_convex_where_it_counts(document)
        return
    value, z, ws = truth
    if document["theorem"] == "not separable":
        assert value == math.inf
        return
    low, high = map(float, claims["objective"])
    assert low - OBJECTIVE * (1 + abs(value)) <= value <= high + OBJECTIVE * (1 + abs(value))
    if document["theorem"] == "margins":
        for (low, high), x in zip(claims["w"] or (), ws[0].ravel(), strict=False):
            assert float(low) - UNKNOWNS <= x <= float(high) + UNKNOWNS
        intercept = checker.margins_of(checker.parse(json.dumps(document)).program).intercept
        (low, _), (_, high) = claims["b_interval"]
        b = z[intercept[0]] * intercept[1] if intercept else 0
        assert float(low) - UNKNOWNS <= b <= float(high) + UNKNOWNS


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_untouched_proof_is_accepted_and_true(name):
    assert_true(document_of(name), outcome(document_of(name)))


@pytest.mark.parametrize("name", PROBLEMS)
@given(random=st.randoms(use_true_random=True))
def test_any_change_is_rejected_or_still_true(name, random):
    """Without its stored claims, a file has only the argument itself to fail on."""
    for _ in range(4):
        document = document_of(name)
        if random.random() < 0.8:
            document["claims"] = {}
        for _ in range(random.choice([1, 1, 2])):
            path = random.choice(list(places(document)))
            inside = holder(document, path)
            choices = ODD if random.random() < 0.15 else plausible(inside[path[-1]])
            inside[path[-1]] = json.loads(json.dumps(random.choice(choices)))
            if choices is ODD:
                break
        if (claims := outcome(document)) is not None:
            assert_true(document, claims)


@pytest.mark.parametrize("name", ["not separable", "precomputed"])
def test_every_change_to_the_data_is_rejected_or_still_true(name):
    """Chance seldom finds the entries that make classes separable, or a matrix indefinite."""
    document = document_of(name) | {"claims": {}}
    for row in document["program"]["functions"][0]["rows"]:
        for column, true in row.items():
            for row[column] in ("-9", "9"):
                if (claims := outcome(document)) is not None:
                    assert_true(document, claims)
            row[column] = true


@given(st.sampled_from(list(PROBLEMS)), st.data())
def test_any_damaged_byte_is_rejected_or_still_true(name, data):
    content = text_of(name).encode()
    place = data.draw(st.integers(0, len(content) - 1))
    end = data.draw(st.sampled_from([place, place + 1, len(content)]))
    content = content[:place] + data.draw(st.binary(max_size=1)) + content[end:]
    try:
        _, claims = checker.check(content)
    except checker.Rejected:
        return
    assert_true(json.loads(content), claims)


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_change_to_a_claim_is_rejected(name):
    document = document_of(name)
    for path in places(document["claims"], ("claims",)):
        inside = holder(document, path)
        if is_number(true := inside[path[-1]]):
            for step in STEPS[-2:]:
                inside[path[-1]] = str(Fraction(true) + step)
                assert outcome(document) is None
            inside[path[-1]] = true
    document["claims"]["invented"] = "1"
    assert outcome(document) is None


@pytest.mark.parametrize("name", [name for name in PROBLEMS if name != "not separable"])
@given(random=st.randoms(use_true_random=True))
def test_a_change_to_the_program_that_moves_the_optimum_is_rejected(name, random):
    document = document_of(name)
    paths = places(document["program"], ("program",))
    path = random.choice([p for p in paths if is_number(holder(document, p)[p[-1]])])
    inside = holder(document, path)
    inside[path[-1]] = str(Fraction(inside[path[-1]]) + Fraction(1, 4))
    truth, claimed = (
        solved(document["program"]),
        float(Fraction(document["claims"]["objective"][0])),
    )
    if truth is not None and abs(truth[0] - claimed) > 10 * OBJECTIVE:
        assert outcome(document) is None


@pytest.mark.parametrize("name", PROBLEMS)
def test_every_change_to_a_multiplier_is_rejected(name):
    document = document_of(name)
    alpha = document["evidence"]["alpha"]
    for k, true in enumerate(alpha):
        for step in STEPS[4:6]:
            alpha[k] = str(Fraction(true) + step)
            assert outcome(document) is None
        alpha[k] = true
