"""How an expression was written. Printing reads it, and so does a proof, in exact numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

type Shape = tuple[int, ...]
type Operation = Literal[
    "data",  # its values, and its name or None. A function's rows have their columns' names too
    "variable",  # its name
    "apply",  # the function, and the node of its rows
    "norm",  # the function
    "squares",  # a node, and that of its weights if it has any
    "add",  # any number of nodes
    "negate",  # a node
    "multiply",  # a node of data, and any node
    "divide",  # any node, and a node of data
    "matmul",  # two nodes
    "index",  # a node, and NumPy's key as a tuple
    "sum",  # a node, and the axes
    "mean",  # the same
]


@dataclass(eq=False, slots=True)
class Node:
    operation: Operation
    shape: Shape
    operands: tuple[Any, ...]


def added(first: Node, second: Node, shape: Shape) -> Node:
    """Sums are kept flat, so that a loop that adds many terms makes no deep tree."""
    parts = [node.operands if node.operation == "add" else (node,) for node in (first, second)]
    return Node("add", shape, parts[0] + parts[1])


@dataclass(frozen=True, eq=False)
class Written:
    """A program as it was written."""

    objective: Node
    #: Each constraint's left side, relation and right side.
    constraints: Mapping[str, tuple[Node, str, Node]]

    def constants(self) -> list[str]:
        """The names of its data, once for each different value that a name has."""
        waiting = [self.objective, *(side for sides in self.constraints.values() for side in sides)]
        seen, found = set(), dict[str, list[Any]]()
        while waiting:
            if type(node := waiting.pop()) is not Node or node in seen:
                continue
            seen.add(node)
            if node.operation != "data":
                waiting += node.operands
            elif (name := node.operands[1]) is not None:
                values, known = node.operands[0], found.setdefault(name, [])
                if not any(x is values or np.array_equal(x, values) for x in known):
                    known.append(values)
        return [name for name, known in found.items() for _ in known]
