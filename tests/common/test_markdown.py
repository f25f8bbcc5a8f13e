import html
import re
import textwrap

import pytest
from netgolf.common.markdown import as_html, as_lines
from netgolf.reports import task_page
from netgolf.tasks import builtin_names, copy_task, load_task

RICH = """
    # Goal
    Be **small**, and see [the notes](https://example.org/a?b=1&c=2).

    1. Train on `train.csv`.
       - Scale first.
    2. Hand in.

    | column | unit |
    | --- | --- |
    | mass | kg |
"""
PLAIN = [
    "Predict price = 2*area + 3*rooms, or (a+b)*c*(d), from sale_price and lot_area_m2.",
    "Ages < 30 & > 5 are <rare>; see C:\\data and [1]. 5 * 3 * 2 is 30.",
    "    Indented, as in a TOML string,\n        over two lines.\n",
]


@pytest.mark.parametrize("text", [*PLAIN, *(load_task(n).definition.description for n in builtin_names())])
def test_plain_text_stays_as_it_is(text):
    (inside,) = re.fullmatch(r"<p>([^<]*)</p>\n", as_html(text)).groups()
    assert html.unescape(inside).split() == text.split()
    assert as_lines(text, 40) == textwrap.wrap(" ".join(text.split()), 40)


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>\n\n<div>\n<style>*{}</style>",
        "[a](javascript:alert(1)) [b](JaVa&#83;cript:x) <javascript:x> [c][d]\n\n[d]: vbscript:x",
        "[a](data:text/html,x) ![b](data:image/png;base64,AA) [c](file:///x) [d](//example.org) [e](/out)",
    ],
)
def test_html_and_unsafe_links_stay_text(text):
    assert set(re.findall(r"<(\w+)", as_html(text))) == {"p"}


def test_an_image_is_linked_and_not_loaded():
    assert as_html('![<b>"x"](https://example.org/a.png)') == (
        '<p><a href="https://example.org/a.png">&lt;b&gt;&quot;x&quot;</a></p>\n'
    )


def test_a_description_reaches_the_page_the_terminal_and_the_handout(tmp_path, netgolf):
    (tmp_path / "t.toml").write_text(f'extends = "iris"\ndescription = """{RICH}"""')
    page = task_page(load_task(copy_task(load_task("t.toml"), "out")[0]), public=True)
    for part in (
        "<h2>Goal</h2>",
        "<strong>small</strong>",
        'href="https://example.org/a?b=1&amp;c=2"',
        "<td>kg<",
    ):
        assert part in page
    assert (
        "Goal\n\nBe small, and see the notes (https://example.org/a?b=1&c=2).\n\n"
        "1. Train on train.csv.\n   - Scale first.\n2. Hand in.\n\ncolumn    unit\n"
    ) in netgolf("task show t.toml").stdout
