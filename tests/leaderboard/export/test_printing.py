"""The site's pages as Chromium lays them out for paper."""

import pytest
from netgolf.leaderboard import rank

A4_INSIDE_MARGINS = 688
LINES = """cell => {
  const range = document.createRange();
  range.selectNodeContents(cell);
  return new Set([...range.getClientRects()].map(box => Math.round(box.top))).size;
}"""


@pytest.mark.parametrize("width", [A4_INSIDE_MARGINS, 620])
def test_a_printed_page_keeps_its_columns_headings_legends_and_names(
    page, sign_task, model_bytes, zipped, width
):
    zipped({f"{name}.h5": model_bytes(2) for name in ("Featherstonehaugh", "Ab" * 60)}, "class.zip")
    site = rank(sign_task("plot_rows = true"), "class.zip").write("out", real_names=True).absolute()
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(media="print", color_scheme="dark")
    for path in site.parent.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert all(heading.is_visible() for heading in page.locator("thead th").all())
        style = page.evaluate(
            "(s => [s.backgroundColor, s.printColorAdjust])(getComputedStyle(document.body))"
        )
        assert style == ["rgb(255, 255, 255)", "exact"]
    page.goto(site.as_uri())
    # A button that has a box is drawn on the first sheet only.
    assert set(page.locator("th button").evaluate_all("all => all.map(b => b.getClientRects().length)")) == {
        0
    }
    assert page.locator(".standings a", has_text="Featherstonehaugh").evaluate(LINES) == 1
