"""A student's secret, and what is derived from it.

token -> session -> stored hash. A browser holds the session and the database the hash, and neither gives
what comes before it. A token is random and long, so a quick hash is enough.
"""

import hashlib
import secrets
from collections.abc import Mapping

from ..table import as_csv
from .roster import Member


def new_token() -> str:
    """Begins with a letter, so that no spreadsheet takes it for a number and no shell for an option."""
    return f"ng{secrets.token_hex(20)}"


def session_of(token: str) -> str:
    return _hash("session", token.strip())


def stored_hash(session: str) -> str:
    return _hash("stored", session)


def form_key(session: str) -> str:
    """What a form of ours carries, and one on another site can't know."""
    return _hash("form", session)


def tokens_csv(tokens: Mapping[Member, str]) -> str:
    rows = ([member.name, member.email, member.id, token] for member, token in tokens.items())
    return as_csv(["name", "email", "id", "token"], rows).removeprefix("\ufeff")


def _hash(purpose: str, secret: str) -> str:
    return hashlib.sha256(f"{purpose} {secret}".encode(errors="replace")).hexdigest()
