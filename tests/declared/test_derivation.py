"""The printed derivation is true: each of its formulas is evaluated at the optimum."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

import svmqp
from svmqp import Constant, Function, Variable, minimize, sum_squares
from svmqp.core.arrays import dense
from svmqp.program.duality import Lagrangian
from svmqp.program.symbols import Applied, Group, Inner, Norm, Symbol
from tests.declared.drawing import programs
from tests.declared.test_random_programs import solved


def test_one_part_of_a_derivation_stands_alone():
    derivation = svmqp.MaximalMargin([[0], [2]], [0, 1]).program().derivation()
    assert str(derivation["Dual"]).startswith("maximise    Σαᵢ − ½ΣΣ")
    with pytest.raises(svmqp.InputError, match="'Lagrangian'"):
        derivation["Duel"]


class Reader:
    """Reads index notation as a person would, with plain loops."""

    def __init__(self, solution):
        self.solution, program = solution, solution.program
        self.lagrangian = lagrangian = Lagrangian(program.form, program.written)
        self.found = lagrangian.stationarity
        self.values = {name: values for name, (_, values) in lagrangian.speller.data.items()}
        self.values |= {name: solution[name] for name in solution}
        form = program.form
        mu = form.R @ solution.answer.z + form.c - form.E.T @ solution.answer.alpha
        for name, row in lagrangian.signs.items():
            self.values[row.multiplier.name] = form.variables[name].of(mu)
        for definition in (d for found in self.found.values() for d in found.definitions):
            table = [self.sum(definition.right, at) for at in self.everywhere(definition.at)]
            shape = [letter.size for letter in definition.at]
            self.values[definition.left[0].factors[0].name] = np.reshape(table, shape)

    def everywhere(self, letters, at=()):
        ranges = product(*(range(letter.size) for letter in letters))
        return [dict(at) | dict(zip(letters, values, strict=True)) for values in ranges]

    def index(self, index, at):
        if isinstance(index, Symbol):
            return int(self.factor(index, at))
        return at[index] if isinstance(index, str) else index

    def row(self, feature, at):
        return dense(self.values[feature.row.name])[[self.index(feature.row.indices[0], at)]]

    def kernel(self, feature):
        return (
            svmqp.Linear()
            if feature.kernel is None
            else self.lagrangian.speller.kernels[feature.kernel]
        )

    def factor(self, factor, at):
        if isinstance(factor, Symbol):
            array = np.squeeze(dense(self.values[factor.name]))
            return array[tuple(self.index(index, at) for index in factor.indices)]
        if isinstance(factor, Group):
            return self.sum(factor.terms, at) ** factor.power
        if isinstance(factor, Inner):
            return self.kernel(factor.first)(
                self.row(factor.first, at), self.row(factor.second, at)
            ).item()
        w, output = (
            self.values[factor.function.name],
            [self.index(k, at) for k in factor.function.indices],
        )
        if isinstance(factor, Norm):
            return (w.coef * w(w.X)).sum(axis=0)[*output]
        assert isinstance(factor, Applied)
        return w(self.row(factor.feature, at))[0, *output]

    def sum(self, terms, at):
        return sum(
            term.number * np.prod([self.factor(factor, inner) for factor in term.factors])
            for term in terms
            for inner in self.everywhere(term.over, at)
            if all(self.index(a, inner) == self.index(b, inner) for a, b in term.where)
        )

    def assert_holds(self, relation):
        for at in self.everywhere(relation.at):
            excess = self.sum(relation.left, at) - self.sum(relation.right, at)
            assert {"=": abs(excess), "≤": excess, "≥": -excess}[relation.sign] < 1e-8


@settings(max_examples=3 * settings().max_examples)
@given(programs)
def test_every_formula_holds_at_the_optimum(twins):
    reader = Reader(solved(twins.program))
    lagrangian, best = reader.lagrangian, reader.solution.objective
    for terms in (lagrangian.objective, lagrangian.terms, lagrangian.dual_objective):
        assert reader.sum(terms, {}) == pytest.approx(best, abs=1e-8)
    for row in lagrangian.rows:
        reader.assert_holds(row.relation)
    for name, found in reader.found.items():
        if name in lagrangian.variables:
            for relation in filter(None, (found.condition, found.constraint)):
                reader.assert_holds(relation)
    latex = twins.program.derivation().latex()
    assert latex.isascii()
    assert latex.count("{") == latex.count("}")


def test_the_soft_margin_reads_like_the_book():
    X, y, C = [[0], [1], [2]], Constant("y", [-1, 1, -1]), Constant("C", 2)
    w, b, xi = Function("w", svmqp.RBF(1)), Variable("b"), Variable("xi", 3, nonneg=True)
    program = minimize(sum_squares(w) / 2 + C * xi.sum(), alpha=y * (w(X) + b) >= 1 - xi)
    text = str(program.derivation())
    assert text[text.index("Stationarity") : text.index("\n\nKKT")].splitlines() == [
        "Stationarity",
        "  w:  w = Σαᵢyᵢφ(xᵢ)",
        "  b:  Σαᵢyᵢ = 0",
        "  ξ:  αᵢ + μᵢ = C",
        "",
        "Dual",
        "  maximise    Σαᵢ − ½ΣΣ αᵢαⱼyᵢyⱼ k(xᵢ,xⱼ)",
        "  subject to  αᵢ ≥ 0",
        "              Σαᵢyᵢ = 0  from b",
        "              αᵢ ≤ C     from ξ",
    ]


def test_a_users_names_stay_text():
    name = r"}$$\input{x}<b>"
    z = Variable(name, 2)
    program = minimize(sum_squares(z), **{f"{name}2": Constant(f"{name}3", [1, 2]) * z >= 1})
    assert name in str(program.derivation())
    for latex in (
        program._repr_latex_(),
        program.derivation()._repr_latex_(),
        program.qp()._repr_latex_(),
    ):
        assert not any(text in latex[2:-2] for text in ("$", r"\input", "<"))
    assert "<b>" not in program.solve()._repr_html_()


def test_our_own_letters_give_way_to_the_users():
    mu, y = Variable("mu", 2, nonneg=True), Variable("y")
    assert "aᵢy − μᵢ" not in (text := str(minimize(mu.sum(), a=[1, -1] * y >= 1 - mu).derivation()))
    assert "cᵢy ≥ 1 − μᵢ" in text
    assert "aᵢ + λᵢ = 1" in text
