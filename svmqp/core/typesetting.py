"""Tables and formulas as plain text, and as LaTeX for a notebook."""

import html
import re
from collections.abc import Sequence

Table = Sequence[Sequence[str]]

#: The letters that print by name, and their LaTeX commands.
GREEK = dict(
    zip(
        "αβγδεζηθκλμνξπρστφχψωΓΔΘΛ",
        "alpha beta gamma delta varepsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau "  # noqa: SIM905
        "phi chi psi omega Gamma Delta Theta Lambda".split(),
        strict=True,
    )
)
_COMMANDS = GREEK | {"Σ": "sum", "≤": "le", "≥": "ge", "·": "cdot", "×": "times"}
_SYMBOLS = str.maketrans(
    {symbol: f"\\{command} " for symbol, command in _COMMANDS.items()}
    | {"½": r"\tfrac12 ", "‖": r"\|", "−": "-", "²": "^2", "*": "^*", "ᵀ": r"^\top "}
)
_SUBSCRIPTS = str.maketrans("ᵢⱼ₀", "ij0")


def aligned(table: Table, left: int = 1) -> str:
    """Columns of text. The first ``left`` of them are flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    line = "  ".join(f"{{:{'<' if j < left else '>'}{width}}}" for j, width in enumerate(widths))
    return "\n".join(line.format(*row).rstrip() for row in table)


def as_html(facts: Table) -> str:
    """A table of names and values, in which everything stays text."""
    row = '<tr><th style="text-align:left">{}</th><td style="text-align:left">{}</td></tr>'
    return f"<table>{''.join(row.format(*map(html.escape, fact)) for fact in facts)}</table>"


def formula(text: str) -> str:
    r"""LaTeX for one of our own formulas.

    >>> from svmqp.core.typesetting import formula
    >>> print(formula("½‖w‖² + C Σξᵢ"))
    \tfrac12 \|w\|^2 + C \sum \xi _{i}
    """
    text = re.sub("[ᵢⱼ₀]+", lambda run: f"_{{{run[0].translate(_SUBSCRIPTS)}}}", text)
    text = re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", text)
    return text.translate(_SYMBOLS).replace(", ", r",\quad ")


def words(text: str) -> str:
    """LaTeX for a name, which may be a user's. Nothing in it can act as markup."""
    safe = re.sub(r"[^A-Za-z0-9_ <>=()\[\].,:+-]", "?", text)
    safe = safe.replace("_", r"\_").replace(" ", r"\ ").replace("<", r"\lt ").replace(">", r"\gt ")
    return rf"\mathtt{{{safe}}}"


def array(table: Table, columns: str, rules: Sequence[int] = ()) -> str:
    """A LaTeX array of typeset cells, with a line above each of the rows in ``rules``."""
    rows = (r"\hline " * (i in rules) + " & ".join(row) for i, row in enumerate(table))
    return "\n".join([rf"\begin{{array}}{{{columns}}}", " \\\\\n".join(rows), r"\end{array}"])
