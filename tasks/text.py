"""Other people's text: comparing it, and keeping it as text."""

import unicodedata


def plain(text: str) -> str:
    """Text as it is compared: without regard to letter case, spacing, or how an accent was typed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def printable(text: str) -> str:
    """For a terminal: one line, with control characters spelled out so that none can move the cursor."""
    return "".join(
        c if c.isprintable() or unicodedata.category(c) == "Zs" else c.encode("unicode_escape").decode()
        for c in text
    )


def as_cell(text: str) -> str:
    """For a spreadsheet: a cell that it will show, not run as a formula."""
    if text[:1] not in tuple("=+-@\t\r") or text[1:].replace(".", "", 1).isdigit():
        return text
    return f"'{text}"
