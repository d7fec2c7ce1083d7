"""Turn LaTeX into MathML while building, so that the pages need no script and no network."""

from importlib.resources import files

from docutils import nodes
from layout import pieces
from math_core import LatexError, LatexToMathML
from sphinx.util import logging

CONVERTER = LatexToMathML(fancy_error=False)
#: MathML needs a font with a maths table, and not every reader has one. ziamath carries STIX Two.
FONT = files("ziamath") / "fonts" / "STIXTwoMath-Regular.ttf"


def convert(latex, node, *, display):
    try:
        return CONVERTER.convert_with_local_state(latex, displaystyle=display)
    except LatexError as error:
        logging.getLogger(__name__).warning("%s in %r", error, latex, location=node)
        return ""


def visit_inline(translator, node):
    translator.body.append(convert(node.astext(), node, display=False))
    raise nodes.SkipNode


def visit_block(translator, node):
    opening = translator.starttag(node, "div", CLASS="equation")
    formulas = "".join(convert(piece, node, display=True) for piece in pieces(node.astext()))
    translator.body.append(f"{opening}{formulas}</div>")
    raise nodes.SkipNode


def attach_punctuation(app, doctree, docname):
    """A browser may break the line after inline maths. Keep a full stop or a comma with it."""
    for node in list(doctree.findall(nodes.math)):
        after = node.next_node(descend=False, siblings=True)
        if isinstance(after, nodes.Text) and after.startswith(tuple(".,:;)")):
            mark, rest = nodes.Text(after[0]), nodes.Text(after[1:])
            node.parent.replace(after, rest)
            node.replace_self(nodes.inline("", "", node.deepcopy(), mark, classes=["unbroken"]))


def add_font(app, config):
    config.html_static_path.append(str(FONT))


def setup(app):
    app.add_html_math_renderer("mathml", (visit_inline, None), (visit_block, None))
    app.connect("config-inited", add_font)
    app.connect("doctree-resolved", attach_punctuation)
    return {"parallel_read_safe": True}
