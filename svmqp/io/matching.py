"""Find a training file's columns in a test table."""

from dataclasses import replace

from svmqp.core.files import fault
from svmqp.io.cells import folded
from svmqp.io.files import listed, quoted
from svmqp.io.reading import Column, Schema
from svmqp.io.table import Table, columns_called


def matched(table: Table, schema: Schema) -> tuple[Schema, list[str]]:
    """The schema with this table's positions, and notes. Names decide if both files have them."""
    width = table.width
    if table.names is None or schema.names is None:
        if width != schema.width:
            complaint = f"has {width} columns, but the training file has {schema.width}."
            raise fault(table.path, complaint)
        if table.names == schema.names:
            return schema, []
        return schema, ["Only one of the files has a header, so columns were matched by position."]
    if table.names == schema.names:
        return schema, []

    places = {c.position: columns_called(c.name, table.names) for c in schema.columns}
    if missing := [c for c in schema.columns if c.name and not places[c.position]]:
        complaint = f"lacks the training file's {listed(map(_title, missing))}."
        raise fault(table.path, f"{complaint} It has {listed(map(quoted, table.names), 20)}.")
    for column in schema.columns:
        # The name must lead to one column here, and that column's name back to this one alone.
        origins = [columns_called(table.names[j], schema.names) for j in places[column.position]]
        if not column.name or origins != [[column.position]]:
            complaint = (
                f"has another header than the training file, and {_title(column)} has no name of "
                "its own to be found by. Give each column a different name, in both files."
            )
            raise fault(table.path, complaint)

    def moved(column: Column) -> Column:
        return replace(column, position=places[column.position][0])

    target = schema.target and moved(schema.target)
    known = set(map(folded, schema.names))
    extra = [table.title(j) for j, name in enumerate(table.names) if folded(name) not in known]
    notes = [f"Left out {listed(extra)}, which the training file lacks."] if extra else []
    return Schema(width, table.names, tuple(map(moved, schema.features)), target), notes


def _title(column: Column) -> str:
    return quoted(column.name) if column.name else f"column {column.position + 1}"
