"""A directive that shows code which declares ``program``, and typesets its derivation."""

from docutils import nodes
from sphinx.util.docutils import SphinxDirective


class Derivation(SphinxDirective):
    has_content = True

    def run(self):
        code, names = "\n".join(self.content), {}
        exec(code, names)
        # A notebook gets one array. Separate lines let the page wrap them.
        grid = nodes.container(classes=["derivation"])
        for title, lines in names["program"].derivation().sections.items():
            grid += nodes.rubric(title, title)
            for lead, formula, remark in lines:
                grid += self.cell(lead.latex, "lead")
                grid += self.cell(rf"{formula.latex} \quad {remark.latex}", "formula")
        return [nodes.literal_block(code, code, language="python"), grid]

    def cell(self, latex, kind):
        settings = {"number": None, "nowrap": False, "docname": self.env.docname}
        formulas = [nodes.math_block(latex, latex, **settings)] if latex else []
        return nodes.container("", *formulas, classes=[kind])


def setup(app):
    app.add_directive("derivation", Derivation)
    return {"parallel_read_safe": True}
