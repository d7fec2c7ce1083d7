"""Turn a table into X and y."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.core import checks
from svmqp.core.arrays import Bools, Ints
from svmqp.core.files import fault
from svmqp.io.cells import folded, looks_numeric
from svmqp.io.columns import chosen_columns, positions, schema_of
from svmqp.io.files import listed, quoted
from svmqp.io.matching import matched
from svmqp.io.reading import Column, Dataset, Reading, Schema
from svmqp.io.table import Table
from svmqp.io.values import ParsedColumn, parse_columns


def table_data(table: Table, reading: Reading, schema: Schema | None = None) -> Dataset:
    """Encode a table. A test file is given the ``schema`` of its training file."""
    needs, matching = list[str](), list[str]()
    if schema is None:
        features, target = chosen_columns(table, reading)
        columns = features if target is None else [*features, target]
        as_text = positions(table, reading.categorical) | table.nominal
        values = parse_columns(table, columns, as_text, reading.decimal)
        schema, needs = schema_of(table, reading, values, target)
    else:
        schema, matching = matched(table, schema)
        as_text = {c.position for c in schema.columns if c.categories is not None}
        values = parse_columns(
            table, [c.position for c in schema.columns], as_text, reading.decimal
        )
        if schema.target and _are_dummies(schema.target, values[schema.target.position]):
            schema = replace(schema, target=None)

    for column in schema.columns:
        _require_values(table, column, values[column.position], column is schema.target)
    gaps = {column.position: values[column.position].missing for column in schema.columns}
    rows, notes, unmet = _complete_rows(table, reading, schema, gaps)
    if needs := needs + unmet:
        raise fault(table.path, "cannot be used as it is. It has:" + "\n  ".join(["", *needs]))

    names = [name for column in schema.features for name in _feature_names(column)]
    checks.fits_in_memory(len(rows), len(names), "The encoded table", "Drop some text columns")
    X, at = np.zeros((len(rows), len(names))), 0
    for column in schema.features:
        j = column.position
        if column.categories is None:
            X[:, at] = np.where(gaps[j], column.mean, values[j].numbers)[rows]
        else:
            codes = _codes(column, values[j])[rows]
            X[codes >= 0, at + codes[codes >= 0]] = 1.0
            if unseen := int(((codes < 0) & ~gaps[j][rows]).sum()):
                notes.append(f"{unseen} new value(s) in {table.title(j)} were encoded as zeros.")
        at += 1 if column.categories is None else len(column.categories)
    y = None if schema.target is None else _targets(table, schema.target, values, rows)
    notes = _layout_notes(table, schema) + matching + notes
    return Dataset(X, y, table.lines[rows], tuple(names), tuple(notes), schema=schema)


def _are_dummies(target: Column, values: ParsedColumn) -> bool:
    """Whether a test file's labels are all missing, or all one stand-in that training lacks."""
    if values.missing.all():
        return True
    if len(set(values.text.tolist())) != 1:
        return False
    cell = values.text[0]
    # A word in a single row may be a misspelt class. A number there is LIBSVM's usual stand-in.
    if len(values.text) == 1 and np.isnan(values.numbers[0]):
        return False
    if target.categories is None:
        return bool(np.isnan(values.numbers[0])) and not looks_numeric(cell)
    return folded(cell) not in target.categories


def _require_values(table: Table, column: Column, values: ParsedColumn, is_target: bool) -> None:
    j, unusable = column.position, ~(np.abs(values.numbers) <= checks.MAX_MAGNITUDE)
    if column.categories is None and (rows := np.flatnonzero(unusable & ~values.missing)).size:
        fix = "Correct it" if is_target else "Correct it, or use --drop or --categorical"
        complaint = (
            f"{quoted(table.cell(rows[0], j))} in {table.title(j)} is not a plain number: one "
            f"below {checks.MAX_MAGNITUDE:g}, with the file's decimal mark, and with no unit or "
            f"thousands separator. {fix}."
        )
        raise fault(table.path, complaint, table.lines[rows[0]])
    if values.missing.all():
        raise fault(table.path, f"has no values in {table.title(j)}. Pass --drop {j + 1}.")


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


def _codes(column: Column, values: ParsedColumn) -> Ints:
    """Each cell's place among the column's categories, or −1."""
    places = {key: place for place, key in enumerate(column.categories or ())}
    cells = values.text.tolist()
    codes = {cell: places.get(folded(cell), -1) for cell in set(cells)}
    return np.array([codes[cell] for cell in cells])


def _targets(
    table: Table, target: Column, values: dict[int, ParsedColumn], rows: Ints
) -> NDArray[Any]:
    if target.categories is None:
        return values[target.position].numbers[rows]
    codes = _codes(target, values[target.position])[rows]
    if (codes < 0).any():
        row = rows[codes.argmin()]
        complaint = f"the training file has no label {quoted(table.cell(row, target.position))}."
        raise fault(table.path, complaint, table.lines[row])
    return np.array(list(target.categories.values()), dtype=object)[codes]


def _layout_notes(table: Table, schema: Schema) -> list[str]:
    notes = []
    if table.titles:
        notes.append(f"Passed over {table.titles} title row(s).")
    if table.names is None:
        notes.append("There is no header, so the first row is data.")
    if schema.target is not None:
        notes.append(f"The target is {table.title(schema.target.position)}.")
    if text := [table.title(c.position) for c in schema.features if c.categories is not None]:
        notes.append(f"One-hot encoded {listed(text)}.")
    return notes
