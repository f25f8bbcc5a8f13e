"""What a student is called in public, in an address and in a file's name."""

import hashlib
import hmac
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from .pseudonyms import pseudonyms

MAX_STEM_BYTES = 120
RESERVED = {"con", "prn", "aux", "nul", *(f"{port}{n}" for port in ("com", "lpt") for n in range(10))}
"""Windows allows no file of these names."""


@dataclass(frozen=True, slots=True)
class Alias:
    """A student as the public knows them."""

    name: str
    slug: str
    """For the address of their page."""


def aliases(key: str, names: Mapping[str, str], real_names: bool = False) -> dict[str, Alias]:
    """By student id. No slug depends on who else is in the class, or gives away an id or a pseudonym."""
    shown = names if real_names else pseudonyms(key, names)
    slugs = file_stems(shown)
    if real_names:
        for student, name in names.items():
            tag = hmac.digest(key.encode(), f"address of {student}".encode(), "sha256").hex()[:8]
            slugs[student] = f"{_stem(name)}-{tag}"
    return {student: Alias(name, slugs[student]) for student, name in shown.items()}


def file_stems(names: Mapping[str, str]) -> dict[str, str]:
    """For each key, its name as a file may be called on any system.

    All who would share one get a tag of their own, so that no file passes from one student to another.
    """
    stems = {key: _stem(name) for key, name in names.items()}
    uses = Counter(stems.values())
    return {
        key: stem
        if uses[stem] == 1 and stem not in RESERVED
        else f"{stem}_{hashlib.sha256(key.encode()).hexdigest()[:8]}"
        for key, stem in stems.items()
    }


def _stem(name: str) -> str:
    """Latin letters lose their accents, and other scripts stay as they are."""
    letters = ""
    for letter in unicodedata.normalize("NFKD", name).casefold():
        kind = unicodedata.category(letter)[0]
        if kind != "M" or not letters[-1:].isascii():
            letters += letter if kind in "LMN" else " " * (letter.isascii() or kind == "Z")
    stem = unicodedata.normalize("NFC", "-".join(letters.split()))
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore") or "student"
