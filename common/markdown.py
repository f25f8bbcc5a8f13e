"""Markdown from a task's author, as safe HTML and as text for a terminal."""

import html
import re
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from .text import tabulate

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline
    from markdown_it.tree import SyntaxTreeNode

_MAY_BE_MARKUP = re.compile(r"[*_`#<>|~&\[\\]|\n\s*\n|^\s*([-+]|\d+[.)])", re.MULTILINE)
_STARS_IN_A_WORD = re.compile(r"(?<=\w)\*+(?=[\w(])|(?<=\))\*+(?=[\w(])")
_SAFE_LINK = re.compile(r"https?://|mailto:", re.IGNORECASE)


def as_html(markdown: str) -> str:
    """HTML in it stays text, an image becomes a link, and headings go below a page's own."""
    if not _MAY_BE_MARKUP.search(markdown):  # which spares a ranking the parser's import
        return f"<p>{html.escape(markdown)}</p>\n"
    parser = _parser()
    tokens = parser.parse(textwrap.dedent(markdown))
    for token in tokens:
        if token.type.startswith("heading"):
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        for child in token.children or ():
            if child.type == "image":
                address = str(child.attrs["src"])
                child.type = "html_inline"
                child.content = (
                    f'<a href="{html.escape(address)}">{html.escape(child.content or address)}</a>'
                )
    return str(parser.renderer.render(tokens, parser.options, {}))


def as_lines(markdown: str, width: int) -> list[str]:
    """Paragraphs and list items are wrapped, and a link is followed by its address."""
    from markdown_it.tree import SyntaxTreeNode

    return list(_lines(SyntaxTreeNode(_parser().parse(textwrap.dedent(markdown))), width))


@cache
def _parser() -> "MarkdownIt":
    """Without the rules that plain text sets off by accident: indented code, underlined headings, a*b*c."""
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            return bool(_SAFE_LINK.match(url))

    parser = Parser("commonmark", {"html": False}).enable("table").disable(["code", "lheading"])
    parser.inline.ruler.before("emphasis", "product", _product)
    return parser


def _product(state: "StateInline", silent: bool) -> bool:
    if not (stars := _STARS_IN_A_WORD.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else stars[0]
    state.pos = stars.end()
    return True


def _lines(node: "SyntaxTreeNode", width: int) -> Iterator[str]:
    match node.type:
        case "paragraph" | "heading":
            yield from textwrap.wrap(_words(node), width)
        case "fence":
            yield from textwrap.indent(node.content, "    ").splitlines()
        case "table":
            header, *rows = ([*map(_words, row.children)] for part in node.children for row in part.children)
            yield from tabulate(rows, header, disable_numparse=True).splitlines()
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                mark = "- " if node.type == "bullet_list" else f"{number}. "
                for at, line in enumerate(_lines(item, max(width - len(mark), 20))):
                    yield (" " * len(mark) if at else mark) + line
        case _:
            for at, child in enumerate(node.children):
                yield from [""] if at and node.type != "list_item" else []
                yield from _lines(child, width)


def _words(node: "SyntaxTreeNode") -> str:
    if node.type in ("softbreak", "hardbreak"):
        return " "
    words = "".join(map(_words, node.children)) if node.children else node.content if node.token else ""
    address = node.attrs.get("href") or node.attrs.get("src")
    return f"{words} ({address})" if address and address != words else words
