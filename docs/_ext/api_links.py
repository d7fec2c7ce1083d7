"""Link a name in inline code, such as ``plot_boundary`` or ``solution.w``, to its API entry."""

import re
from collections import defaultdict

from docutils import nodes
from sklearn import svm
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

import svmqp

NAME = re.compile(r"([A-Za-z_][\w.]*)(\(.*\))?")
#: The variables that the pages use for instances.
INSTANCES = ("certificate", "path", "problem", "program", "proof", "qp", "report", "solution")
UNLINKED = (nodes.reference, nodes.title, addnodes.desc_signature)


def spellings(name, kind):
    """The ways in which a page may write a documented name, and mean nothing else."""
    *path, last = name.split(".")
    yield from (name, name.removeprefix("svmqp."))
    if kind in ("class", "exception", "function"):
        is_a_word = last.isalpha() and last.islower()
        if last in svmqp.__all__ or not (is_a_word or hasattr(svm, last)):
            yield last
    elif path:
        yield f"{path[-1]}.{last}"
        if path[-1].lower() in INSTANCES:
            yield f"{path[-1].lower()}.{last}"


def link(app, doctree, docname):
    targets = defaultdict(set)
    for name, entry in app.env.domains.python_domain.objects.items():
        for spelling in () if entry.aliased else spellings(name, entry.objtype):
            targets[spelling].add((entry.docname, entry.node_id))
    for node in list(doctree.findall(nodes.literal)):
        written = NAME.fullmatch(node.astext())
        if written and len(found := targets[written[1]]) == 1 and not is_within(node, UNLINKED):
            node.replace_self(make_refnode(app.builder, docname, *min(found), node.deepcopy()))


def is_within(node, kinds):
    return node is not None and (isinstance(node, kinds) or is_within(node.parent, kinds))


def setup(app):
    app.connect("doctree-resolved", link)
    return {"parallel_read_safe": True}
