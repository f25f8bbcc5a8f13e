"""The manual's links lead somewhere, and its commands and options exist."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from netgolf.cli.app import app
from typer.main import get_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    headings = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands(command=None, name="netgolf"):
    command = command or get_command(app)
    found = {name: command}
    for word, child in getattr(command, "commands", {}).items():
        found |= commands(child, f"{name} {word}")
    return found


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(page)]
    for link in [link for link in links if link and "://" not in link]:
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_every_command_has_the_options_that_it_is_shown_with(page):
    known = commands()
    for token in tokens(page):
        prompt = r"\$ " if token.info == "console" else ""
        if token.type == "code_inline" or token.info in ("sh", "console"):
            for line in re.findall(rf"^{prompt}(netgolf [^#|&\n]*)", token.content, re.MULTILINE):
                command = known[name := max((one for one in known if line.startswith(one)), key=len)]
                if hasattr(command, "commands"):
                    is_message = ": " in line
                    assert is_message or not re.match(r" [a-z]", line.removeprefix(name)), line
                options = {word for one in command.params for word in (*one.opts, *one.secondary_opts)}
                assert set(re.findall(r"(?<= )--[a-z][\w-]*", line)) <= options | {"--help"}, line


def test_every_option_has_its_help():
    bare = [
        (name, one.name) for name, command in commands().items() for one in command.params if not one.help
    ]
    assert bare == []
