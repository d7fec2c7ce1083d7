"""Build with ``sphinx-build -W docs docs/_build``. It needs no network."""

import sys
from importlib.metadata import version as installed_version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = html_title = "svmqp"
release = installed_version("svmqp")

extensions = [
    "api_links",
    "derivation",
    "mathml",
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "sphinx_copybutton",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]

myst_enable_extensions = ["colon_fence", "deflist", "dollarmath"]
myst_heading_anchors = 3

copybutton_prompt_text = r">>> |\.\.\. |\$ "
copybutton_prompt_is_regexp = True
copybutton_line_continuation_character = "\\"
copybutton_selector = "div:not(.sphx-glr-script-out, .highlight-text) > div.highlight pre"

autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "subsection_order": [
        f"../examples/{name}"
        for name in ("declared", "margins", "kernels", "tasks", "comparisons", "audits")
    ],
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "download_all_examples": False,
    "image_srcset": ["2x"],
    "min_reported_time": float("inf"),
    "write_computation_times": False,
    "show_signature": False,
}

html_theme = "furo"
html_theme_options = {"light_css_variables": {"code-font-size": "73%"}}  # fits 100 columns
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_js_files = ["site.js"]
html_show_copyright = False


def keep_colons(app, what, name, obj, options, lines):
    """Napoleon reads the text before an attribute's first colon as its type. Give it none."""
    if what in ("attribute", "data", "property") and lines and ": " in lines[0]:
        lines[0] = f": {lines[0]}"


def import_svmqp(app, what, name, obj, options, lines):
    """A docstring's example may assume ``import svmqp``. The copy that a reader pastes has it."""
    prompts = [i for i, line in enumerate(lines) if line.startswith(">>> ")]
    code = [lines[i] for i in prompts]
    if code and ">>> import svmqp" not in code:
        lines.insert(prompts[0], ">>> import svmqp")


def setup(app):
    app.connect("autodoc-process-docstring", import_svmqp, priority=0)
    app.connect("autodoc-process-docstring", keep_colons, priority=0)
