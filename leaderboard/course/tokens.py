"""A student's token and a browser's cookie. Both are random and long, so the database keeps a quick hash."""

import hashlib
import secrets
from collections.abc import Mapping

from ..export.tables import as_csv
from ..lms.roster import Member


def new_token() -> str:
    """Begins with a letter, so that no spreadsheet takes it for a number and no shell for an option."""
    return f"ng{secrets.token_hex(20)}"


def token_hash(token: str) -> str:
    return _hash("stored", _hash("session", token.strip()))


def cookie_hash(cookie: str) -> str:
    return _hash("cookie", cookie)


def form_key(secret: str) -> str:
    """What a form of ours carries, and one on another site can't know."""
    return _hash("form", secret)


def tokens_csv(tokens: Mapping[Member, str]) -> str:
    rows = ([member.name, member.email, member.id, token] for member, token in tokens.items())
    return as_csv(["name", "email", "id", "token"], rows).removeprefix("\ufeff")


def _hash(purpose: str, secret: str) -> str:
    return hashlib.sha256(f"{purpose} {secret}".encode(errors="replace")).hexdigest()
