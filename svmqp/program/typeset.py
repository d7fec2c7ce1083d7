"""Formulas as plain text and as LaTeX, side by side, so that the two cannot differ."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from svmqp.core.typesetting import GREEK, formula, words
from svmqp.program.symbols import (
    Applied,
    Factor,
    Feature,
    Group,
    Index,
    Inner,
    Norm,
    Product,
    Sum,
    Symbol,
    letters_in,
)

_LOWERED = dict(zip("ijklmn0123456789", "ᵢⱼₖₗₘₙ₀₁₂₃₄₅₆₇₈₉", strict=True))
_LETTERS = {name.removeprefix("var"): letter for letter, name in GREEK.items()}
_NAME = re.compile(r"(.+?)(\d{0,2})(′|″|_star|_plus|_minus)?", re.ASCII)
_MARKS = {"′": ("′", "'"), "″": ("″", "''"), "_star": ("*", "^*"), None: ("", "")}
_MARKS |= {"_plus": ("⁺", "^+"), "_minus": ("⁻", "^-")}


@dataclass(frozen=True)
class Math:
    text: str = ""
    latex: str = ""

    def __add__(self, other: Math | str) -> Math:
        other = own(other) if isinstance(other, str) else other
        return Math(self.text + other.text, f"{self.latex} {other.latex}".strip())

    def __bool__(self) -> bool:
        return bool(self.text)


_SPACE = Math(" ", r"\,")


def own(text: str) -> Math:
    """One of our own symbols."""
    return Math(text, formula(text))


def prose(text: str) -> Math:
    """Our own words."""
    return Math(text, rf"\text{{{text}}}")


def quoted(text: str) -> Math:
    """Anybody's words."""
    return Math(text, words(text))


def joined(parts: Iterable[Math], separator: Math | str) -> Math:
    total = Math()
    for part in parts:
        total = total + separator + part if total else part
    return total


def number(x: float) -> Math:
    return own(
        ("−" if x < 0 else "")
        + (f"{abs(x):.0f}" if x % 1 == 0 and abs(x) < 1e9 else f"{abs(x):.6g}")
    )


def symbol(name: str, indices: tuple[Index, ...] = ()) -> Math:
    """A name that is a letter is set as one. Any other stays text."""
    stem, digits, mark = _NAME.fullmatch(name).groups()  # type: ignore[union-attr]
    letter = _LETTERS.get(stem, stem)
    if letter in GREEK or re.fullmatch("[A-Za-z]", letter):
        base, (tail, tail_latex) = own(letter), _MARKS[mark]
    else:
        base, digits, tail, tail_latex = quoted(name), "", "", ""
    below = [*([own(digits)] if digits else []), *map(_index, indices)]
    plain = "".join(part.text for part in below)
    if all(x in _LOWERED for x in plain) and (len(below) < 2 or plain.isalpha()):
        text, latex = "".join(map(_LOWERED.__getitem__, plain)), plain
    else:
        listed = joined(below, ",")
        text, latex = f"[{listed.text}]", listed.latex
    subscript = f"_{{{latex}}}" if latex else ""
    return Math(base.text + text + tail, base.latex + subscript + tail_latex)


def _index(index: Index) -> Math:
    return symbol(index.name, index.indices) if isinstance(index, Symbol) else own(str(index))


def _numbered(letter: str, kernel: int) -> Math:
    return symbol(letter + (str(kernel + 1) if kernel else ""))


def kernel_name(kernel: int) -> Math:
    return _numbered("k", kernel)


def _factor(factor: Factor, labelled: bool) -> Math:
    match factor:
        case Symbol(name, indices):
            return symbol(name, indices)
        case Feature(row, kernel):
            x = _factor(row, labelled)
            return x if kernel is None else _numbered("φ", kernel) + "(" + x + ")"
        case Applied(function, feature):
            return _factor(function, labelled) + "·" + _factor(feature, labelled)
        case Inner(first, second):
            x, other = _factor(first.row, labelled), _factor(second.row, labelled)
            if first.kernel is None:
                return x + "·" + other
            return kernel_name(first.kernel) + "(" + x + "," + other + ")"
        case Norm(function):
            return own("‖") + _factor(function, labelled) + "‖²"
        case Group(terms, power):
            inside = typeset(terms, labelled)
            bare = _is_one_symbol(terms) and not (power == 2 and "*" in inside.text)
            base = inside if bare else own("(") + inside + ")"
            return Math(base.text + "²", f"{{{base.latex}}}^2") if power == 2 else base


def _is_one_symbol(terms: Sum) -> bool:
    factors = terms[0].factors[:1] if terms else ()
    return terms == (Product(1.0, factors),) and any(isinstance(f, Symbol) for f in factors)


def _side_by_side(factors: Iterable[Factor], labelled: bool) -> Math:
    """Letters touch. Words and inner products get a space."""
    total, spaced = Math(), False
    for factor in factors:
        part = _factor(factor, labelled)
        wide = isinstance(factor, Applied | Inner) or part.latex.startswith(r"\mathtt")
        total += (_SPACE if total and (wide or spaced) else Math()) + part
        spaced = wide
    return total


def _sums(term: Product, labelled: bool) -> Math:
    conditions = joined((_index(a) + " = " + _index(b) for a, b in term.where), Math(", ", ","))
    if not term.over:
        return own("[") + conditions + "]" if conditions else Math()
    if conditions:
        below = own(",".join(term.over) + ": ") + conditions
        return Math(f"Σ[{below.text}] ", rf"\sum_{{{below.latex}}}")
    text = "".join(symbol("Σ", (x,)).text if labelled else "Σ" for x in term.over)
    if labelled or len(term.over) > 1:
        text += " "
    return Math(text, rf"\sum_{{{','.join(term.over)}}}")


def _product(term: Product, labelled: bool) -> Math:
    """Without its sign. What no sum runs over goes before the sums, and divisors go last."""
    below = [f for f in term.factors if isinstance(f, Group) and f.power < 0]
    above = [f for f in term.factors if f not in below]
    inner = labelled or bool(term.over)
    outside = [
        f
        for f in above
        if term.over
        and isinstance(f, Symbol)
        and not f.unknown
        and not letters_in(f) & set(term.over)
    ]
    outside = [f for f in outside if not f.indices] or outside
    body = _side_by_side((f for f in above if f not in outside), inner)
    size, divisor = abs(term.number), _side_by_side(below, inner)
    whole = round(1 / size) if size else 0
    if whole > 1 and abs(whole * size - 1) < 1e-12 and (below or len(f"{size:.6g}") > 5):
        size, divisor = 1.0, own(str(whole)) + divisor
    lead = own("½") if size == 0.5 else Math() if size == 1 else number(size)
    lead += _side_by_side(outside, inner)
    sums = _sums(term, labelled)
    wordy = body.latex.startswith((r"\mathtt", r"{\mathtt")) or "·" in body.text[:3]
    if lead and (wordy or (sums and lead.text != "½")):
        lead += _SPACE
    elif sums and wordy and not sums.text.endswith(" "):
        sums += _SPACE
    top = lead + sums + (body or (Math() if lead and not sums else own("1")))
    if not divisor:
        return top
    several = len(below) + divisor.text[0].isdigit() > 1
    return top + "/" + (own("(") + divisor + ")" if several else divisor)


def typeset(terms: Sum, labelled: bool = False) -> Math:
    """Where a formula has indices of its own, its sums must be ``labelled`` with theirs."""
    total = Math()
    for term in terms:
        if total:
            total += " − " if term.number < 0 else " + "
        elif term.number < 0:
            total = own("−")
        total += _product(term, labelled)
    return total or own("0")
