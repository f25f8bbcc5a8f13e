"""The site in real Chromium."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from netgolf.leaderboard import rank
from netgolf.leaderboard.export.aliases import aliases
from netgolf.leaderboard.export.site import public_rows
from netgolf.reports import leaderboard_page

MARKUP = "<img src=x onerror=alert(1)>"
BY_RANK = ["cy", MARKUP, "Wolfeschlegelsteinhausenbergerdorff" * 2, "al", "bo"]
CONTRAST = """() => {
  const light = colour => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = node => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgb(") ? colour : behind(node.parentElement);
  };
  const ratios = [...document.querySelectorAll("p, a:not(svg a), th, td, dt, small, .badge, .medal")]
    .map(node => light(getComputedStyle(node).color) / light(behind(node)));
  return [light(behind(document.body)), Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)))];
}"""


@pytest.fixture
def results(sign_task, model_bytes, zipped):
    models = [model_bytes(), model_bytes(2), model_bytes(250), model_bytes(4, weights=(0, 5)), b""]
    zipped({f"{name}.h5": data for name, data in zip(BY_RANK, models, strict=True)}, "class.zip")
    return rank(sign_task("plot_rows = true"), "class.zip")


@pytest.fixture
def site(results):
    return results.write("out", real_names=True).absolute()


def names(page):
    return page.locator(".standings tbody th a").all_inner_texts()


def test_the_table_sorts_and_its_links_open_by_keyboard_alone(page, site):
    page.goto(site.as_uri())
    assert names(page) == BY_RANK
    for _ in range(5):  # two links, and then the headings
        page.keyboard.press("Tab")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    assert names(page) == [BY_RANK[place] for place in (0, 1, 3, 2, 4)]
    page.keyboard.press("Space")
    assert names(page) == [BY_RANK[place] for place in (2, 3, 1, 0, 4)]
    assert page.locator("[aria-sort=descending]").inner_text() == "Parameters"
    for _ in range(5):
        page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert "1,001" in page.locator(".tiles").inner_text()
    assert "Dense (tanh)" in page.locator("main").inner_text()


def test_the_plot_puts_each_entry_on_its_side_of_the_threshold(page, site):
    page.goto(site.as_uri())
    line = page.locator("line.threshold").bounding_box()["y"]
    dots = {
        dot.text_content().rpartition(": ")[0]: dot.bounding_box() for dot in page.locator("circle").all()
    }
    assert {name for name, box in dots.items() if box["y"] < line} == set(BY_RANK[:3])
    assert sorted(dots, key=lambda name: dots[name]["x"]) == [BY_RANK[place] for place in (0, 1, 3, 2)]


@pytest.mark.parametrize(("width", "scheme"), [(320, "dark"), (1280, "light")])
def test_every_page_fits_the_screen_and_can_be_read_and_loads_nothing_from_elsewhere(
    page, site, width, scheme
):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    paths = list(site.parent.rglob("*.html"))
    for path in paths:
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert not page.evaluate(
            "[...document.querySelectorAll('section')].some(s => s.scrollWidth > s.clientWidth)"
        )
        background, contrast = page.evaluate(CONTRAST)
        assert (background < 0.5) == (scheme == "dark")
        assert contrast >= 4.5
        assert not page.locator("img").count()
    assert set(asked) == {path.as_uri() for path in (*paths, site.with_name("style.css"))}
    assert len(paths) == 7


def test_it_works_below_a_path_on_a_web_server(page, site):
    shutil.copytree(site.parent, "pages/course")
    handler = partial(SimpleHTTPRequestHandler, directory=Path("pages").absolute())
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            page.goto(f"http://127.0.0.1:{server.server_port}/course/")
            page.locator("circle.first").click()
            page.get_by_role("link", name="Task").click()
            page.wait_for_url("**/course/task.html")
            assert page.evaluate("getComputedStyle(document.querySelector('main')).display") == "grid"
        finally:
            server.shutdown()


def test_a_reader_can_have_their_own_row_marked(page, results):
    shown = aliases("key", {one.student.id: one.student.name for one in results.standings}, real_names=True)
    page.set_content(
        leaderboard_page(results.task, public_rows(results.standings, shown, lambda _: "#", "al"))
    )
    assert page.locator("tr[aria-current] th").inner_text().splitlines()[0] == "al (you)"
    assert page.locator("circle.own").count() == 1


def test_a_phone_shows_both_winners_why_each_failed_and_the_private_scores(
    page, sign_task, model_bytes, zipped
):
    models = {"al": model_bytes(2), "bo": model_bytes(2), "cy": model_bytes(1, (5, -50)), "di": model_bytes()}
    files = {f"{name}.h5": data for name, data in models.items()}
    files |= {f"{name}.toml": f'scaling = "none"\nepochs = {9000 if name == "di" else 9}' for name in models}
    zipped(files, "class.zip")
    results = rank(sign_task('split.private = ["0-35"]'), "class.zip", final=True)
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(results.write("out", real_names=True).absolute().as_uri())
    assert "al · bo" in page.locator(".tiles").inner_text()
    assert "had to be at least 80.00%" in page.locator("main").inner_text()
    rows = dict(zip(names(page), page.locator(".standings tbody tr").all_inner_texts(), strict=True))
    assert "private accuracy must be at least 80.00%" in rows["cy"]
    assert f"{results.standings[2].grade.private:.2%}" in rows["cy"]
    assert "epochs must be at most" in rows["di"]
    assert page.locator(".front line").first.get_attribute("x1") == page.locator(
        "circle.first"
    ).get_attribute("cx")
    assert not page.evaluate(
        "[...document.querySelectorAll('section')].some(s => s.scrollWidth > s.clientWidth)"
    )
