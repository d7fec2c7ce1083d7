"""The small faults that can be made in a source file, named without line numbers."""

import ast
import copy
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

#: Each comparison moves its boundary and is negated. An equality is also loosened on each side.
COMPARISONS = {
    ast.Lt: [ast.LtE, ast.GtE],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq, ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq, ast.Lt, ast.Gt],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
_PAIRS = [
    ("max", "min"),
    ("maximum", "minimum"),
    ("argmax", "argmin"),
    ("all", "any"),
    ("floor", "ceil"),
]
OPPOSITES = dict(_PAIRS) | {second: first for first, second in _PAIRS}
#: Calls that are replaced by each of their arguments in turn.
DROPPED_CALLS = {"abs", "sqrt", "max", "min", "maximum", "minimum", "sorted"}
#: A float is usually a tolerance, and is multiplied and divided by this.
FLOAT_FACTOR = 100
#: Parts of a node that are not run with the body, or that cannot change a result.
IGNORED_FIELDS = {"annotation", "returns", "decorator_list", "defaults", "kw_defaults", "exc"}


@dataclass(frozen=True, eq=False)
class Mutant:
    """One node of a file's syntax tree, and what takes its place."""

    path: Path
    tree: ast.Module
    #: The function, the method (as Class.method) or the module's constant that holds the node.
    owner: str
    definition: ast.stmt
    #: The lines of the innermost statement. A test that runs none of them cannot see the fault.
    lines: range
    node: ast.AST
    replacement: ast.AST
    name: str


def mutants_of(path):
    """Every mutant of a file's functions, methods and constants, in the order of the source."""
    tree, seen = ast.parse(path.read_text("utf-8")), Counter()
    for owner, definition in _definitions(tree):
        for node, parent, statement in _walk(definition, tree, definition):
            lines = range(statement.lineno, statement.end_lineno + 1)
            for replacement in _replacements(node, parent):
                name = f"{path.name}::{owner}: {_describe(node, parent, replacement)}"
                seen[name] += 1
                if seen[name] > 1:
                    name += f" #{seen[name]}"
                yield Mutant(path, tree, owner, definition, lines, node, replacement, name)


def replaced(root, node, replacement):
    """A copy of a tree with one node exchanged."""
    return copy.deepcopy(root, memo={id(node): replacement})


def _definitions(scope, prefix=""):
    for node in scope.body:
        match node:
            case ast.ClassDef():
                yield from _definitions(node, f"{prefix}{node.name}.")
            case ast.FunctionDef():
                yield prefix + node.name, node
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) if not prefix:
                if ast.unparse(target).isupper():
                    yield ast.unparse(target), node


def _walk(node, parent, statement):
    """Each node with its parent and its statement, leaving out the text of messages."""
    if isinstance(node, ast.stmt):
        statement = node
    yield node, parent, statement
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            is_code = isinstance(child, ast.AST) and not isinstance(child, ast.JoinedStr)
            if is_code and field not in IGNORED_FIELDS:
                yield from _walk(child, node, statement)


def _replacements(node, parent):
    if isinstance(node, ast.stmt):
        yield from _of_statement(node)
    elif isinstance(node, ast.expr):
        yield from _of_expression(node, parent)
        if _is_condition(node, parent):
            yield from (ast.Constant(True), ast.Constant(False))
        if _is_measure(node, parent):
            # Unlike a plain 0, this keeps an array's shape, so no test fails by accident.
            yield ast.BinOp(ast.Constant(0), ast.Mult(), node)


def _of_statement(node):
    match node:
        case ast.Raise() | ast.Assert() | ast.Continue() | ast.Break() | ast.Expr(ast.Call()):
            yield ast.Pass()
        case ast.Expr(ast.Yield() | ast.YieldFrom()) | ast.Assign(targets=[ast.Subscript()]):
            yield ast.Pass()
        case ast.AugAssign(target, op, value):
            yield ast.Pass()
            if type(op) in OPERATORS:
                yield ast.AugAssign(target, OPERATORS[type(op)](), value)


def _of_expression(node, parent):
    match node:
        case ast.Compare():
            yield from _of_comparison(node)
        case ast.BinOp(left, op, right):
            if type(op) in OPERATORS:
                yield ast.BinOp(left, OPERATORS[type(op)](), right)
            yield from (left, right)
        case ast.BoolOp(op, values):
            yield ast.BoolOp(OPERATORS[type(op)](), values)
            for dropped in values:
                rest = [value for value in values if value is not dropped]
                yield ast.BoolOp(op, rest) if len(rest) > 1 else rest[0]
        case ast.UnaryOp(operand=operand):
            yield operand
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
            if name in DROPPED_CALLS:
                yield from (a for a in arguments if not isinstance(a, ast.Starred))
        case ast.Name(name) if name in OPPOSITES:
            yield ast.Name(OPPOSITES[name], node.ctx)
        case ast.Attribute(value, name) if name in OPPOSITES:
            yield ast.Attribute(value, OPPOSITES[name], node.ctx)
        case ast.Name("abs") if node is not getattr(parent, "func", None):
            yield ast.parse("lambda x: x", mode="eval").body
        case ast.Constant(value) if getattr(parent, "arg", None) != "strict":  # zip's, for ruff
            yield from map(ast.Constant, _other_values(value))


def _of_comparison(node):
    operands = [node.left, *node.comparators]
    is_text = any(isinstance(x, ast.Constant) and isinstance(x.value, str) for x in operands)
    for place, op in enumerate(node.ops):
        others = COMPARISONS[type(op)]
        for other in others[:1] if is_text else others:
            ops = [*node.ops[:place], other(), *node.ops[place + 1 :]]
            yield ast.Compare(node.left, ops, node.comparators)
        if len(node.ops) > 1:
            yield ast.Compare(operands[place], [op], [operands[place + 1]])


def _other_values(value):
    match value:
        case bool():
            return [not value]
        case int():
            return [value - 1, value + 1]
        case float():
            return [value * FLOAT_FACTOR, value / FLOAT_FACTOR] if value else [1.0]
    return []


def _is_condition(node, parent):
    if isinstance(parent, ast.comprehension):
        return node in parent.ifs
    return isinstance(parent, ast.If | ast.IfExp) and node is parent.test


def _is_measure(node, parent):
    """Whether this is a computed value that is given a name, or returned."""
    if not isinstance(node, ast.Call | ast.BinOp | ast.Name | ast.IfExp | ast.Subscript):
        return False
    match parent:
        case ast.Assign() | ast.AnnAssign() | ast.Return() | ast.keyword():
            return node is parent.value
        case ast.Dict():
            return node in parent.values
        case ast.Tuple():
            return isinstance(node, ast.Call | ast.BinOp)
    return False


def _describe(node, parent, replacement):
    """``before => after``. A lone name or number is shown in its surroundings."""
    is_lone = isinstance(node, ast.Constant | ast.Name)
    if is_lone and isinstance(parent, ast.expr | ast.keyword):
        node, replacement = parent, replaced(parent, node, replacement)
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        node = ast.Raise(node.exc.func)
    return f"{ast.unparse(node)} => {ast.unparse(replacement)}"
