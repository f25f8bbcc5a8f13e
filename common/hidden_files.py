"""The files and folders that a system keeps for itself among a user's."""

LITTER = (".DS_Store", "Thumbs.db", "desktop.ini")
"""What a file manager leaves in a folder that it has shown."""
_ANY_CASE = {name.lower() for name in LITTER}


def is_hidden(name: str) -> bool:
    return (name.startswith((".", "__MACOSX")) and name != "..") or name.lower() in _ANY_CASE
