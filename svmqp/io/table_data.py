"""Turn a table into X and y."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Bools, Floats, Ints
from svmqp.io.cells import decimal_evidence, folded, is_missing, numbers
from svmqp.io.columns import chosen_columns, schema_of
from svmqp.io.files import fault, listed, quoted
from svmqp.io.matching import matched
from svmqp.io.reading import Column, Dataset, Reading, Schema
from svmqp.io.table import Table


def table_data(table: Table, reading: Reading, schema: Schema | None = None) -> Dataset:
    """Encode a table. A test file is given the ``schema`` of its training file."""
    needs: list[str] = []
    matching: list[str] = []
    if schema is None:
        features, target = chosen_columns(table, reading)
        values = _numbers(table, reading, features + [target] * (target is not None))
        schema, needs = schema_of(table, reading, values, target)
    else:
        schema, matching = matched(table, schema)
        values = _numbers(table, reading, [column.position for column in schema.columns])

    gaps = {
        c.position: _gaps(table, c, values[c.position], c is schema.target) for c in schema.columns
    }
    rows, notes, unmet = _complete_rows(table, reading, schema, gaps)
    if needs := needs + unmet:
        raise fault(table.path, "cannot be used as it is. It has:" + "\n  ".join(["", *needs]))

    names = [name for column in schema.features for name in _feature_names(column)]
    checks.fits_in_memory(len(rows), len(names), "The encoded table", "Drop some text columns")
    X, at = np.zeros((len(rows), len(names))), 0
    for column in schema.features:
        j = column.position
        if column.categories is None:
            X[:, at] = np.where(gaps[j], column.mean, values[j])[rows]
        else:
            codes = _codes(table, column)[rows]
            X[codes >= 0, at + codes[codes >= 0]] = 1.0
            if unseen := int(((codes < 0) & ~gaps[j][rows]).sum()):
                notes.append(f"{unseen} new value(s) in {table.title(j)} were encoded as zeros.")
        at += 1 if column.categories is None else len(column.categories)
    y = None if schema.target is None else _targets(table, schema.target, values, rows)
    notes = _layout_notes(table, schema) + matching + notes
    return Dataset(X, y, table.lines[rows], tuple(names), tuple(notes), schema=schema)


def _numbers(table: Table, reading: Reading, columns: list[Any]) -> dict[int, Floats]:
    decimal = reading.decimal or _decimal_mark(table, columns)
    return {j: numbers(table.cells[:, j], decimal) for j in columns}


def _decimal_mark(table: Table, columns: list[int]) -> str:
    cells = table.cells if len(columns) == table.cells.shape[1] else table.cells[:, columns]
    # Where cells end in semicolons, a point is as likely to separate thousands as a comma is.
    for mark in ",." if table.separator == ";" else ",":
        proven, doubtful = decimal_evidence(cells, mark)
        if proven:
            return mark
        if doubtful is not None:
            row, j = divmod(doubtful, cells.shape[1])
            complaint = (
                f"{quoted(cells[row, j])} may have a decimal mark or a thousands separator. Pass "
                f"--decimal {mark} for the first, or save the numbers without separators."
            )
            raise fault(table.path, complaint, table.lines[row])
    return "."


def _gaps(table: Table, column: Column, values: Floats, is_target: bool) -> Bools:
    """Where a column's value is missing. Any other cell that is no number is an error."""
    j, gaps = column.position, np.zeros(len(values), dtype=bool)
    for row in np.flatnonzero(~(np.abs(values) <= checks.MAX_MAGNITUDE)):
        gaps[row] = is_missing(cell := table.cells[row, j])
        if not gaps[row] and column.categories is None:
            fix = "Correct it" if is_target else "Correct it, or use --drop or --categorical"
            complaint = (
                f"{quoted(cell)} in {table.title(j)} is not a plain number: one below "
                f"{checks.MAX_MAGNITUDE:g}, with the file's decimal mark, and with no unit or "
                f"thousands separator. {fix}."
            )
            raise fault(table.path, complaint, table.lines[row])
    if gaps.all():
        raise fault(table.path, f"has no values in {table.title(j)}. Pass --drop {j + 1}.")
    return gaps


def _complete_rows(
    table: Table, reading: Reading, schema: Schema, gaps: dict[int, Bools]
) -> tuple[Ints, list[str], list[str]]:
    """The rows to use, notes on what was missing, and the option that is needed for it."""
    incomplete = np.any(list(gaps.values()), axis=0)
    everything = np.arange(len(incomplete))
    if not incomplete.any():
        return everything, [], []
    where = (
        f"{listed(table.title(j) for j in gaps if gaps[j].any())}, in {incomplete.sum()} row(s), "
        f"first on line {table.lines[incomplete.argmax()]}"
    )
    if reading.missing == "drop":
        if incomplete.all():
            raise fault(table.path, f"has no complete row: values are missing in {where}.")
        return everything[~incomplete], [f"Left out the rows with missing values: {where}."], []
    if schema.target is not None and gaps[schema.target.position].any():
        return everything, [], [f"missing values in {where}, targets too: pass --missing drop"]
    if reading.missing == "mean":
        return everything, [f"Filled in means (zeros for text) for missing values: {where}."], []
    return everything, [], [f"missing values in {where}: pass --missing drop, or --missing mean"]


def _feature_names(column: Column) -> list[str]:
    name = column.name or f"column {column.position + 1}"
    if column.categories is None:
        return [name]
    return [f"{name}={value}" for value in column.categories.values()]


def _codes(table: Table, column: Column) -> Ints:
    """Each cell's place among the column's categories, or −1."""
    places = {key: place for place, key in enumerate(column.categories or ())}
    cells = table.cells[:, column.position].tolist()
    codes = {cell: places.get(folded(cell), -1) for cell in set(cells)}
    return np.array([codes[cell] for cell in cells])


def _targets(table: Table, target: Column, values: dict[int, Floats], rows: Ints) -> NDArray[Any]:
    if target.categories is None:
        return values[target.position][rows]
    codes = _codes(table, target)[rows]
    if (codes < 0).any():
        row = rows[codes.argmin()]
        complaint = f"the training file has no label {quoted(table.cells[row, target.position])}."
        raise fault(table.path, complaint, table.lines[row])
    return np.array(list(target.categories.values()), dtype=object)[codes]


def _layout_notes(table: Table, schema: Schema) -> list[str]:
    notes = [f"Passed over {table.titles} title row(s)."] * bool(table.titles)
    notes += ["There is no header, so the first row is data."] * (table.names is None)
    if schema.target is not None:
        notes.append(f"The target is {table.title(schema.target.position)}.")
    if text := [table.title(c.position) for c in schema.features if c.categories is not None]:
        notes.append(f"One-hot encoded {listed(text)}.")
    return notes
