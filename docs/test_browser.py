"""Load the built site in Chromium, as a reader would. Run with ``pytest docs --site=FOLDER``."""

import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from pprint import pformat

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE, DESK = 390, 1280
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
#: Each displayed formula that reaches past its box or the window, and the page if it is too wide.
CUT_OFF = """() => {
  const cut = [...document.querySelectorAll('math[display="block"]')].filter((formula) => {
    const box = formula.parentElement.getBoundingClientRect();
    const parts = [formula, ...formula.children].map((part) => part.getBoundingClientRect());
    return parts.some((part) =>
      part.left < Math.max(box.left, 0) - 1 || part.right > Math.min(box.right, innerWidth) + 1);
  }).map((formula) => formula.textContent);
  const page = document.documentElement;
  return page.scrollWidth > page.clientWidth ? [...cut, "the whole page"] : cut;
}"""


class QuietHandler(SimpleHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True  # connections are kept

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def folder(request):
    if (site := request.config.getoption("--site")) is None:
        pytest.skip("needs the built site: pass --site=FOLDER")
    assert (Path(site) / "index.html").exists(), f"{site} holds no built site"
    return Path(site).resolve()


@pytest.fixture(scope="module")
def address(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(folder):
    program = shutil.which("chromium")
    assert program, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[OFFLINE, "--disable-gpu"])


@pytest.fixture
def page(browser, address):
    """A tab in which a script's error, a missing file or a request to another host fails."""
    with browser.new_context(base_url=address, permissions=["clipboard-read"]) as context:
        faults, page = [], context.new_page()

        def note(request):
            if not request.url.startswith(address):
                faults.append(f"{request.url} is outside the site")

        def check(response):
            if response.status >= 400 and not response.url.endswith("favicon.ico"):
                faults.append(f"{response.url} is missing")

        page.on("request", note)
        page.on("response", check)
        page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
        yield page
    assert not faults


def visit(page, name, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(name)
    page.evaluate("document.fonts.ready.then(() => true)")


def copied(page, block):
    block.locator(".copybtn").click()
    expect(block.locator(".copybtn")).to_have_attribute("data-tooltip", "Copied!")
    return page.evaluate("navigator.clipboard.readText()")


def output_of(code):
    settings = {"env": os.environ | {"PYTHONUTF8": "1"}, "encoding": "utf-8"}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, **settings)
    assert not done.returncode, done.stderr
    return done.stdout


def test_no_formula_is_cut_off(page, folder):
    cut, formulas = {}, 0
    for path in sorted(folder.rglob("*.html")):
        name = path.relative_to(folder).as_posix()
        visit(page, name, PHONE)
        formulas += page.locator('math[display="block"]').count()
        for width in (PHONE, DESK):
            page.set_viewport_size({"width": width, "height": 800})
            if found := page.evaluate(CUT_OFF):
                cut[name, width] = found
    assert not cut, pformat(cut)
    assert formulas > 100


def test_a_formula_that_is_cut_off_is_found(page):
    visit(page, "derivations/duality.html", PHONE)
    page.locator(".equation math").first.evaluate("formula => formula.style.fontSize = '3em'")
    assert len(page.evaluate(CUT_OFF)) == 1


def test_the_copy_button_hides_no_code_on_a_phone(page):
    visit(page, "index.html", PHONE)
    block = page.locator(".highlight-pycon").first
    button, line = (block.locator(part).first.bounding_box() for part in (".copybtn", ".gp"))
    assert button["y"] + button["height"] <= line["y"]


def test_each_constraint_has_a_line(page):
    visit(page, "derivations/kernel-dual.html", DESK)
    assert page.locator(".equation").first.locator("mtr").count() == 3


def test_the_home_pages_example_is_copied_and_runs(page):
    visit(page, "index.html", PHONE)
    block = page.locator(".highlight-pycon").first
    shown = block.locator(".go").all_text_contents()
    assert "48.875726 True" in shown
    assert output_of(copied(page, block)).splitlines() == [line for line in shown if line]


def test_an_api_example_is_copied_with_its_import(page):
    visit(page, "reference/api/formulations.html", DESK)
    code = copied(page, page.locator(".doctest").first)
    assert "MaximalMargin(" in code
    output_of(code)


@pytest.mark.parametrize(
    ("query", "defining"),
    [
        ("KKT", "derivations/duality"),
        ("support vectors", "derivations/maximal-margin"),
        ("gamma", "derivations/kernels"),
        ("epsilon-SVR", "derivations/epsilon-svr"),
        ("install", "guides/start"),
    ],
)
def test_a_search_finds_the_defining_page(page, query, defining):
    visit(page, f"search.html?q={query}", DESK)
    expect(page.locator(".search-summary")).to_contain_text("Search finished", timeout=30_000)
    waiting = page.locator("ul.search > li:not(.kind-object, :has(p.context))")
    expect(waiting).to_have_count(0, timeout=30_000)
    links = page.locator("ul.search > li > a").evaluate_all("all => all.map(a => a.pathname)")
    assert f"/{defining}.html" in links[:3]
    excerpts = page.locator("ul.search p.context").all_text_contents()
    assert excerpts
    assert [text for text in excerpts if "\\" in text] == []


def test_an_excerpt_keeps_a_formulas_meaning(page):
    visit(page, "search.html?q=gamma", DESK)
    excerpt = page.locator("ul.search p.context", has_text="The Gaussian or RBF kernel").first
    expect(excerpt).to_contain_text("e^(−γ‖x−x′‖^2)", timeout=30_000)
    expect(excerpt).to_contain_text("1/√γ")


def test_a_wide_table_keeps_its_first_column_and_header_in_view(page):
    visit(page, "reference/conventions.html", PHONE)
    wrapper = page.locator(".table-wrapper.scrolls").first
    wrapper.evaluate("box => box.scrollTo(1e4, 1e4)")
    assert wrapper.evaluate("box => box.scrollLeft > 100 && box.scrollTop > 50")
    box = wrapper.bounding_box()
    assert wrapper.locator("td").first.bounding_box()["x"] == pytest.approx(box["x"], abs=2)
    assert wrapper.locator("thead").bounding_box()["y"] == pytest.approx(box["y"], abs=2)


def test_a_guide_links_names_to_their_api_entries(page):
    visit(page, "guides/inspect.html", DESK)
    page.locator("article a", has_text="plot_hulls").first.click()
    expect(page.locator("dt:target")).to_contain_text("plot_hulls")
