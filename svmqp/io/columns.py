"""Decide what each column of a table is. Nothing is left out or encoded unless it was asked for."""

import re
import shlex
from collections.abc import Sequence

import numpy as np

from svmqp.core.arrays import Floats
from svmqp.core.files import fault
from svmqp.io.cells import TARGET_NAMES, folded, looks_numeric, spellings
from svmqp.io.files import listed
from svmqp.io.reading import Column, Reading, Schema
from svmqp.io.table import ROWS_TO_TELL, Table
from svmqp.io.values import ParsedColumn

_names_rows = re.compile(r"|#|unnamed: 0|index|row ?(names?|number)?|(.*[ _.])?id").fullmatch


def chosen_columns(table: Table, reading: Reading) -> tuple[list[int], int | None]:
    """The positions of the features, and of the target."""
    dropped = positions(table, reading.drop)
    left = [j for j in range(table.width) if j not in dropped]
    target = None
    if reading.target is not None:
        target = table.find(reading.target)
    elif reading.y != "none" and left:
        target = left[-1]
        named = [j for j in left if table.names and folded(table.names[j]) in TARGET_NAMES]
        # Beside an x, a y is as likely to be a coordinate.
        if "x" in map(folded, table.names or ()):
            named = [j for j in named if table.names and folded(table.names[j]) != "y"]
        if named and target not in named:
            both = f"{table.title(named[0])} or the last column, {table.title(target)}"
            raise fault(table.path, f"could have {both}, as its target. Pass --target.")
    features = [j for j in left if j != target]
    if not features:
        hint = " Are its cells separated by something else? Pass --separator." * (not dropped)
        raise fault(table.path, f"has no column left for features.{hint}")
    return features, target


def schema_of(
    table: Table, reading: Reading, values: dict[int, ParsedColumn], target: int | None
) -> tuple[Schema, list[str]]:
    """The encoding of the columns in ``values``, and a line for each that needs an option."""
    kept, categorical = positions(table, reading.keep), positions(table, reading.categorical)
    columns, row_names, unasked = {}, [], []
    for j, column in values.items():
        numbers, words = column.numbers, column.text
        others = set(words[np.isnan(numbers) & ~column.missing]) if words.size else set()
        text = bool(others and np.isnan(numbers).all()) and not any(map(looks_numeric, others))
        if j in table.nominal:
            text = bool(others) or (j != target and j not in kept)
        if j == target:
            text = reading.y != "numbers" and (text or (bool(others) and _few(numbers)))
        elif j not in kept | categorical and _are_row_names(table, j, column, text, len(values)):
            row_names.append(j)
        elif text and j not in categorical and not reading.one_hot:
            unasked.append(j)
        categories = None
        if text or (j in categorical and j != target):
            categories = spellings(words[~column.missing].tolist())
        finite = numbers[np.isfinite(numbers)]
        mean = float((finite / len(finite)).sum()) if finite.size else 0.0
        columns[j] = Column(j, table.names[j] if table.names else "", categories, mean)

    needs = []
    if row_names:
        which = _option_value(table, row_names)
        needs.append(
            f"row names in {listed(map(table.title, row_names))}: pass --drop {which}, "
            f"or --keep {which} if it is a feature"
        )
    if unasked:
        drop = f"--drop {_option_value(table, unasked)}" if len(unasked) < 9 else "--drop"
        needs.append(f"text in {listed(map(table.title, unasked))}: pass --one-hot, or {drop}")
        guessed = target is not None and reading.target is None and reading.y == "labels"
        if guessed and unasked[0] == min(values):
            needs[-1] += f", or --target {_option_value(table, unasked[:1])} if it has the labels"
    features = tuple(column for j, column in columns.items() if j != target)
    goal = None if target is None else columns[target]
    return Schema(table.width, table.names, features, goal), needs


def _few(numbers: Floats) -> bool:
    """Whether labels such as 0 and "spam" are two classes, and not a slip among numbers."""
    return len(np.unique(numbers[~np.isnan(numbers)])) <= 1


def _are_row_names(table: Table, j: int, column: ParsedColumn, text: bool, columns: int) -> bool:
    numbers = column.numbers
    if table.names and _names_rows(folded(table.names[j])):
        return True
    if len(numbers) < ROWS_TO_TELL:
        return False
    if text:
        return len(set(column.text.tolist())) == len(numbers)
    counts = numbers[0] in (0, 1) and (numbers == numbers[0] + np.arange(len(numbers))).all()
    return bool(counts) and columns > 2  # a table's only feature is no row name


def positions(table: Table, wanted: Sequence[str]) -> set[int]:
    """Each item is a column, or several with commas between."""
    names = set(map(folded, table.names or ()))
    items = (item.split(",") if folded(item) not in names else [item] for item in wanted)
    return {table.find(name.strip()) for item in items for name in item}


def _option_value(table: Table, columns: list[int]) -> str:
    """Columns as they can be pasted into a command."""
    names = table.names or [""] * table.width
    plain = re.compile(r"[^\W\d][\w. ]{0,39}").fullmatch
    usable = [plain(names[j]) and names.count(names[j]) == 1 for j in columns]
    words = (names[j] if ok else str(j + 1) for j, ok in zip(columns, usable, strict=True))
    return shlex.quote(",".join(words))
