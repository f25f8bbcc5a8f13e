"""Keeping other people's text as text."""


def printable(text: str) -> str:
    """For a terminal: one line, with control characters spelled out so that none can move the cursor."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def as_cell(text: str) -> str:
    """For a spreadsheet: a cell that it will show, not run as a formula."""
    if text[:1] not in tuple("=+-@\t\r") or text[1:].replace(".", "", 1).isdigit():
        return text
    return f"'{text}"
