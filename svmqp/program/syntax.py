"""How an expression was written. Only printing reads it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Operation: TypeAlias = Literal[
    "data",  # its values, and its name or None
    "variable",  # its name
    "apply",  # the function, and the node of its rows
    "norm",  # the function
    "squares",  # a node
    "add",  # any number of nodes
    "negate",  # a node
    "multiply",  # a node of data, and any node
    "divide",  # any node, and a node of data
    "matmul",  # two nodes
    "index",  # a node, and NumPy's key as a tuple
    "sum",  # a node, and the axes
    "mean",  # the same
]


@dataclass(frozen=True, eq=False)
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
        seen, found = set(), {}
        while waiting:
            if isinstance(node := waiting.pop(), Node) and node not in seen:
                seen.add(node)
                waiting += node.operands
                if node.operation == "data" and (name := node.operands[1]) is not None:
                    found[name, node.shape, node.operands[0].tobytes()] = name
        return list(found.values())
