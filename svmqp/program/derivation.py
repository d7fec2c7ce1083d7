"""A program and its dual in the user's symbols, laid out as a textbook derives it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from svmqp.core.checks import choice
from svmqp.core.printing import printable
from svmqp.core.typesetting import array
from svmqp.kernels.functions import is_built_in
from svmqp.program.duality import Lagrangian
from svmqp.program.form import Form
from svmqp.program.spelling import Speller
from svmqp.program.symbols import Relation, Sum
from svmqp.program.syntax import Written
from svmqp.program.typeset import (
    Math,
    joined,
    kernel_name,
    number,
    own,
    prose,
    quoted,
    symbol,
    typeset,
)

#: The length of text from which a sum or a list goes on to another line.
WIDTH = 48


class Line(NamedTuple):
    lead: Math
    formula: Math
    remark: Math = Math()


@dataclass(frozen=True, repr=False)
class Derivation:
    """Headed groups of formulas. It prints as text, and is typeset in a notebook.

    ``derivation["Dual"]`` is one group alone.
    """

    sections: Mapping[str, Sequence[Line]]

    def __getitem__(self, title: str) -> Derivation:
        """One group alone, such as ``"Dual"``."""
        return Derivation({"": self.sections[choice(title, "title", list(self.sections))]})

    __iter__ = None

    @printable
    def __str__(self) -> str:
        parts = []
        for title, lines in self.sections.items():
            leads = max(len(line.lead.text) for line in lines)
            width = max((len(line.formula.text) for line in lines if line.remark), default=0)
            rows = (f"{a.text:{leads}}  {b.text:{width}}  {c.text}".rstrip() for a, b, c in lines)
            parts.append("\n  ".join([title, *rows]) if title else "\n".join(rows))
        return "\n\n".join(parts)

    __repr__ = __str__

    def latex(self) -> str:
        """One LaTeX array, without the delimiters of display maths."""
        rows: list[list[str]] = []
        for title, lines in self.sections.items():
            if title:
                rows.append([rf"\textbf{{{title}}}"])
            cells = [
                [a.latex, rf"{b.latex} \qquad {c.latex}" if c else b.latex] for a, b, c in lines
            ]
            rows.append([array(cells, "ll")])
        return array(rows, "l")

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"


def statement(form: Form, written: Written, facts: Sequence[Math] | None = None) -> Derivation:
    """The program alone. By default its last line describes the data."""
    return _primal(Lagrangian(form, written), facts)


def dual_statement(form: Form, written: Written, facts: Sequence[Math]) -> Derivation:
    """The program's dual alone."""
    return Derivation({"": _dual(Lagrangian(form, written)) + _led(prose("with"), _packed(facts))})


def as_statement(
    sense: str, objective: Sequence[Math], constraints: Sequence[Math], facts: Sequence[Math]
) -> Derivation:
    lines = _led(prose(sense), objective) + _led(prose("subject to"), constraints)
    return Derivation({"": lines + _led(prose("with"), _packed(facts))})


def kernel_fact(number: int, kernel: Any) -> Math:
    label = repr(kernel) if is_built_in(kernel) else getattr(kernel, "__name__", "")
    return kernel_name(number) + " = " + quoted(label or type(kernel).__name__)


def derive(form: Form, written: Written) -> Derivation:
    lagrangian = Lagrangian(form, written)
    stationarity = []
    for name, found in lagrangian.stationarity.items():
        formulas = [line for x in (found.condition, *found.definitions) for line in _relation(x)]
        stationarity += _led(symbol(name) + ":", formulas)
    sections = {
        "Primal": _primal(lagrangian).sections[""],
        "Lagrangian": _led(own("L ="), _wrapped(lagrangian.terms)),
        "Stationarity": stationarity,
        "Dual": _dual(lagrangian),
        "KKT conditions": _kkt(lagrangian),
    }
    return Derivation(sections)


def _primal(lagrangian: Lagrangian, facts: Sequence[Math] | None = None) -> Derivation:
    constraints = [line for row in lagrangian.constraints for line in _relation(row.relation)]
    signs = _packed(_relation(row.relation)[0] for row in lagrangian.signs.values())
    facts = _given(lagrangian.speller) if facts is None else facts
    return as_statement("minimise", _wrapped(lagrangian.objective), constraints + signs, facts)


def _dual(lagrangian: Lagrangian) -> list[Line]:
    signed = [row.sign for row in lagrangian.constraints if row.relation.sign != "="]
    constraints = [Line(Math(), line) for line in _packed(_relation(x)[0] for x in signed)]
    definitions = []
    for name, found in lagrangian.stationarity.items():
        if found.constraint:
            *lines, last = (Line(Math(), line) for line in _relation(found.constraint))
            constraints += [*lines, last._replace(remark=prose("from ") + symbol(name))]
        definitions += [line for x in found.definitions for line in _relation(x)]
    return [
        *_led(prose("maximise"), _wrapped(lagrangian.dual_objective)),
        *(line._replace(lead=prose("subject to")) for line in constraints[:1]),
        *constraints[1:],
        *_led(prose("where"), definitions),
    ]


def _kkt(lagrangian: Lagrangian) -> list[Line]:
    paired = [row for row in lagrangian.rows if row.relation.sign != "="]
    products = (Relation((row.weighted,), "=", (), row.relation.at) for row in paired)
    return [
        Line(prose("stationarity"), prose("as above")),
        Line(prose("feasibility"), prose("the primal's constraints")),
        *_led(prose("signs"), _packed(_relation(row.sign)[0] for row in paired)),
        *_led(prose("slackness"), [line for x in products for line in _relation(x)]),
    ]


def _given(speller: Speller) -> list[Math]:
    """The data's values or shapes, and the kernels."""
    facts = []
    for name, (role, values) in speller.data.items():
        if not values.shape:
            facts.append(symbol(name) + " = " + number(float(values)))
        else:
            shape = values.shape[:1] if role == "rows" else values.shape
            facts.append(symbol(name) + prose(": ") + "×".join(map(str, shape)) + prose(f" {role}"))
    return facts + [kernel_fact(k, kernel) for k, kernel in enumerate(speller.kernels)]


def _relation(relation: Relation) -> list[Math]:
    labelled = bool(relation.at)
    *left, end = _wrapped(relation.left, labelled)
    start, *right = _wrapped(relation.right, labelled)
    return [*left, end + f" {relation.sign} " + start, *right]


def _wrapped(terms: Sum, labelled: bool = False) -> list[Math]:
    """A sum over as many lines as it needs."""
    runs: list[Sum] = [()]
    for term in terms:
        if runs[-1] and len(typeset((*runs[-1], term), labelled).text) > WIDTH:
            runs.append(())
        runs[-1] += (term,)
    lines = [typeset(runs[0], labelled)]
    for first, *others in runs[1:]:
        unsigned = typeset((replace(first, number=abs(first.number)), *others), labelled)
        lines.append(Math("  ", r"\quad") + ("− " if first.number < 0 else "+ ") + unsigned)
    return lines


def _packed(items: Iterable[Math]) -> list[Math]:
    """A list over as many lines as it needs."""
    lines: list[Math] = []
    for item in items:
        if lines and len(lines[-1].text) + len(item.text) < WIDTH:
            lines[-1] = joined([lines[-1], item], ", ")
        else:
            lines.append(item)
    return lines


def _led(lead: Math, formulas: Sequence[Math]) -> list[Line]:
    return [Line(Math() if k else lead, line) for k, line in enumerate(formulas)]
