"""People's names, which each course system and each student spells in their own way."""

import re
import unicodedata

from ..common.text import plain

CONTROLS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""A terminal's colour or cursor code, a control character, or one that turns the direction of writing."""
MAX_WORDS = 8
"""In a name whose last name may come first."""


def cleaned(name: str) -> str:
    """On one line, and without control characters."""
    return " ".join(CONTROLS.sub("", " ".join(name.split())).split())


def team_key(name: str) -> str:
    """The same for "Team 1", "team1" and "Team 1.", which teammates may each have typed."""
    return "".join(plain(name).split()).rstrip(".")


def is_same_name(one: str, other: str) -> bool:
    return bool(spellings(one) & spellings(other))


def shares_a_word(listed_as: str, name: str) -> bool:
    return any(word in squashed(name) for word in _words(listed_as))


def squashed(text: str) -> str:
    return "".join(_words(text))


def spellings(text: str) -> set[str]:
    """Those of "Muñoz, José", jose_munoz and muñozjosé meet."""
    words = _words(text)
    return {"".join(words[turn:] + words[:turn]) for turn in range(min(len(words), MAX_WORDS))}


def _words(text: str) -> list[str]:
    """Without accents, which people leave out of file names."""
    letters = (c for c in unicodedata.normalize("NFKD", plain(text)) if not "\u0300" <= c <= "\u036f")
    return re.findall(r"[^\W_]+", "".join(letters))
