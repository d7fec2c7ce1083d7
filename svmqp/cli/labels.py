"""A target with more than two values: several classes, or with ``--positive`` one of them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from svmqp.cli.options import DataOptions
from svmqp.core.files import fault
from svmqp.io.cells import TARGET_NAMES, folded
from svmqp.io.files import listed, quoted
from svmqp.io.libsvm_data import number_text
from svmqp.io.reading import Dataset, Schema

#: A column of whole numbers with more values is likelier to hold counts or scores than labels.
MOST_NUMBERED_CLASSES = 30


def against_the_rest(data: Dataset, word: str) -> Dataset:
    """The data with the class that this word names as +1, and the others as −1."""
    classes, codes = np.unique(np.asarray(data.y), return_inverse=True)
    chosen = np.array([_is_label(word, label) for label in classes.tolist()])
    notes = (*data.notes, f"The class {quoted(word)} is +1, and the others are −1.")
    return replace(data, y=np.where(chosen[codes], 1, -1), notes=notes)


def has_several_classes(data: Dataset, how: DataOptions) -> bool:
    """Whether they are plainly classes: no misspelt label, measurement or feature."""
    classes, counts = np.unique(np.asarray(data.y), return_counts=True)
    if len(classes) <= 2 or counts.min() < 2:
        return False
    if classes.dtype.kind != "O" and (len(classes) > MOST_NUMBERED_CLASSES or (classes % 1).any()):
        return False
    schema = data.schema
    if how.target or not (schema and schema.target) or folded(schema.target.name) in TARGET_NAMES:
        return True
    return not 1 < len(_labels_in_first_column(data, schema)) <= len(classes)


def require_class(data: Dataset, path: Path, word: str, how: DataOptions) -> None:
    """Refuse a word that names no class, or that a feature in the last column matches by chance."""
    classes = np.unique(np.asarray(data.y))
    found = any(_is_label(word, label) for label in classes.tolist())
    schema = data.schema
    if schema and schema.target and how.target is None:
        chosen = folded(schema.target.name) in TARGET_NAMES
        if not chosen and _first_column_may_hold(data, schema, word, len(classes)):
            first, last = schema.features[0].position + 1, schema.target.position + 1
            complaint = f"may have the class {quoted(word)} in column {first}, and not in the last."
            raise fault(path, f"{complaint} Pass --target {first}, or --target {last}.")
        if found and not chosen and len(classes) > 2 and classes.dtype.kind == "f":
            complaint = f"has measurements, not classes, in its last column: {shown(classes)}."
            raise fault(path, f"{complaint} Pass --target with the column that has the labels.")
    if not found:
        raise fault(path, f"has no class {quoted(word)}. It has {shown(classes)}.")


def _labels_in_first_column(data: Dataset, schema: Schema) -> list[Any]:
    """Its values, if they are text or whole numbers."""
    if (categories := schema.features[0].categories) is not None:
        return list(categories)
    values = np.unique((data.X if data.raw is None else data.raw)[:, 0]).tolist()
    return list(values) if all(map(float.is_integer, values)) else []


def _first_column_may_hold(data: Dataset, schema: Schema, word: str, rivals: int) -> bool:
    """Whether it has this class, and could as well be the labels as a column of so many values."""
    labels = _labels_in_first_column(data, schema)
    # Under a header, the name of the target is in the output, so the last column is preferred.
    # Numbers that never repeat are no classes.
    numbered = min(MOST_NUMBERED_CLASSES, data.X.shape[0] - 1)
    most = rivals - 1 if schema.names else max(rivals, numbered)
    return 1 < len(labels) <= most and any(_is_label(word, label) for label in labels)


def _is_label(word: str, label: Any) -> bool:
    if isinstance(label, str):
        return folded(word) == folded(label)
    return folded(word).removeprefix("+") == number_text(label)


def shown(classes: Any) -> str:
    return listed(map(quoted, classes.tolist()))
