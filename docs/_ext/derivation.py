"""A directive that shows code which declares ``program``, and typesets its derivation."""

from docutils import nodes
from sphinx.util.docutils import SphinxDirective


class Derivation(SphinxDirective):
    has_content = True

    def run(self):
        code, names = "\n".join(self.content), {}
        exec(code, names)
        latex = names["program"].derivation().latex()
        formulas = nodes.math_block(
            latex, latex, number=None, nowrap=False, docname=self.env.docname
        )
        return [nodes.literal_block(code, code, language="python"), formulas]


def setup(app):
    app.add_directive("derivation", Derivation)
    return {"parallel_read_safe": True}
