"""What a star import, an editor and a pasted example see of svmqp."""

import ast
import doctest
from pathlib import Path

import pytest

import svmqp

SUBPACKAGES = {"estimators", "io", "study", "testing"}


def test_a_star_import_has_every_public_name():
    names = {}
    exec("from svmqp import *", names)
    assert set(names) - {"__builtins__"} == set(dir(svmqp)) - SUBPACKAGES
    assert set(svmqp._LAZY) < set(names)


def test_an_editor_sees_every_public_name_without_running_the_file():
    tree = ast.parse(Path(svmqp.__file__).read_text(encoding="utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    ours = [node for node in imports if node.module.startswith("svmqp")]
    assert {alias.name for node in ours for alias in node.names} == set(dir(svmqp))


def test_an_example_has_only_svmqp_before_it(request):
    examples = doctest.DocTestFinder().find(svmqp.RBF, "RBF")[0]
    item = pytest.DoctestItem.from_parent(request.node, name="RBF", runner=None, dtest=examples)
    assert "RBF" in item.dtest.globs
    request.node.ihook.pytest_itemcollected(item=item)
    assert set(item.dtest.globs) == {"__name__", "svmqp"}
