"""A report as text for a terminal, and as HTML for a notebook. Both show the same tables."""

import textwrap
from html import escape
from typing import Any, Protocol

from svmqp.auditing.evidence import Measures, Offender
from svmqp.core.typesetting import aligned

Table = list[tuple[str, ...]]

WIDTH = 96
#: The worst rows, and the failed subproblems, that are shown in full.
SHOWN_ROWS, SHOWN_PARTS = 5, 1
COLOURS = {"pass": "#1a7f37", "fail": "#cf222e", "undecided": "#9a6700"}


class Shown(Protocol):
    """What is shown of a :class:`svmqp.auditing.Report`."""

    @property
    def verdict(self) -> str: ...

    @property
    def ok(self) -> bool: ...

    @property
    def title(self) -> str: ...

    @property
    def tol(self) -> float: ...

    @property
    def findings(self) -> tuple[str, ...]: ...

    @property
    def diagnosis(self) -> str: ...

    @property
    def causes(self) -> tuple[str, ...]: ...

    @property
    def notes(self) -> tuple[str, ...]: ...

    @property
    def measures(self) -> Measures: ...

    @property
    def offenders(self) -> tuple[Offender, ...]: ...

    @property
    def problem(self) -> Any: ...

    @property
    def optimum(self) -> Any: ...

    @property
    def alpha_unique(self) -> bool | None: ...

    @property
    def b_unique(self) -> bool | None: ...

    @property
    def parts(self) -> tuple[Shown, ...]: ...


def as_text(report: Shown) -> str:
    heading = f"{report.verdict.upper()}  {report.title}"
    blocks = ["\n".join([heading, *(_wrapped(line) for line in _summary(report))])]
    blocks += [
        textwrap.indent(aligned(table, left=len(table[0])), "  ")
        for table in _tables(report)
        if table
    ]
    if report.notes:
        blocks.append("\n".join(_wrapped(note) for note in report.notes))
    blocks += [as_text(part) for part in _failed(report)[:SHOWN_PARTS]]
    return "\n\n".join(blocks)


def as_html(report: Shown) -> str:
    badge = (
        f'<span style="background:{COLOURS[report.verdict]};color:#fff;padding:2px 8px;'
        f'border-radius:4px;font-weight:bold">{report.verdict.upper()}</span>'
    )
    pieces = [f"<p>{badge} <code>{escape(report.title)}</code></p>"]
    pieces += [f"<p>{escape(line)}</p>" for line in _summary(report)]
    facts, *headed = _tables(report)
    pieces += [_html_table(facts, False), *(_html_table(table, True) for table in headed)]
    pieces += [f"<p><small>{escape(note)}</small></p>" for note in report.notes]
    pieces += [
        f"<details><summary>{escape(part.title)}</summary>{as_html(part)}</details>"
        for part in _failed(report)
    ]
    return f'<div class="svmqp-report">{"".join(pieces)}</div>'


def _failed(report: Shown) -> list[Shown]:
    failed = [part for part in report.parts if not part.ok]
    return sorted(failed, key=lambda part: part.verdict != "fail")


def _summary(report: Shown) -> list[str]:
    if report.ok:
        return [f"The answer is optimal to within tol = {report.tol:g}."]
    lines = []
    if report.findings:
        lines.append(f"{' '.join(report.findings)} (tol = {report.tol:g})")
    if report.diagnosis:
        lines.append(f"Diagnosis: {report.diagnosis}")
    return lines


def _tables(report: Shown) -> list[Table]:
    return [_facts(report), _worst_rows(report), _parts(report)]


def _facts(report: Shown) -> Table:
    m, facts = report.measures, Table()
    if m.decision_error is not None:
        facts.append(("error in f", f"{m.decision_error:.2g} of its row's unit, {m.unit:.4g}"))
    if m.w_error is not None:
        share = "" if m.relative_w_error is None else f", or {m.relative_w_error:.2g} of ‖w*‖"
        facts.append(("error in w", f"{m.w_error:.2g}{share}"))
    if m.b is not None and m.b_interval is not None:
        low, high = m.b_interval
        optimal = f"{low:.8g}" if report.b_unique else f"from {low:.8g} to {high:.8g}"
        facts.append(("b", f"{m.b:.8g}; optimal {optimal}"))
    if m.predictions_differ is not None and report.problem is not None:
        rows = int((report.problem.weights > 0).sum())
        facts.append(("predictions", f"{m.predictions_differ} of {rows} differ from the optimum's"))
    if m.objective is not None:
        optimal = "" if m.optimal_objective is None else f"; optimal {m.optimal_objective:.8g}"
        excess = "" if m.excess_objective is None else f", excess {m.excess_objective:.2g} of it"
        facts.append(("objective", f"{m.objective:.8g}{optimal}{excess}"))
    if m.gap is not None:
        facts.append(("duality gap", f"{m.gap:.2g} of the objective"))
    if m.feasibility:
        residuals = "; ".join(f"{name}: {value:.2g}" for name, value in m.feasibility.items())
        facts.append(("infeasibility", residuals))
    if m.kkt is not None:
        facts.append(("KKT residual", f"{m.kkt:.2g} of its row's unit"))
    if report.optimum is not None:
        words = {True: "unique", False: "not unique", None: "not known to be unique"}
        facts.append(
            ("optimum", f"α is {words[report.alpha_unique]}; b is {words[report.b_unique]}")
        )
    return facts


def _worst_rows(report: Shown) -> Table:
    rows: Table = [
        (
            str(row.row),
            _number(row.alpha, ".5g"),
            _number(row.f, ".6g"),
            _number(row.optimal_f, ".6g"),
            _number(row.size, ".2g"),
            row.condition,
        )
        for row in report.offenders[:SHOWN_ROWS]
    ]
    return [("row", "α", "f", "optimal f", "off by", "condition"), *rows] if rows else []


def _parts(report: Shown) -> Table:
    rows: Table = [
        (
            part.title.partition(": ")[0],
            part.verdict,
            _number(part.measures.decision_error, ".2g"),
            _number(part.measures.kkt, ".2g"),
            ", ".join(part.causes),
        )
        for part in report.parts
    ]
    return [("subproblem", "verdict", "error in f", "KKT", "cause"), *rows] if rows else []


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _wrapped(line: str) -> str:
    return textwrap.fill(
        line, WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False
    )


def _html_table(table: Table, headed: bool) -> str:
    def cell(text: str, heading: bool) -> str:
        tag = "th" if heading else "td"
        return f'<{tag} style="text-align:left;padding:2px 10px">{escape(text)}</{tag}>'

    rows = (
        "".join(cell(text, not (i if headed else j)) for j, text in enumerate(row))
        for i, row in enumerate(table)
    )
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>" if table else ""
