"""Fetching a task's data, with a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from .errors import UnreadableTable, UnusableTask

# To connect, and then between two packets.
TIMEOUT_SECONDS = (4, 8)


class _WrongHash(Exception):
    pass


@contextmanager
def explaining_faults(remedy: str) -> Iterator[None]:
    """For a block that fetches a file and keeps it. Raises UnusableTask."""
    try:
        yield
    except OSError as error:
        raise UnusableTask(f"the download failed ({error.strerror or error}). {remedy}") from None
    except (_WrongHash, UnreadableTable):
        raise UnusableTask(f"the download has the wrong hash. {remedy}") from None


def fetch(url: str, to: Path, label: str, wanted: str | None, hash_of: Callable[[Path], str]) -> None:
    _download(url, to, label)
    if hash_of(to) != wanted:
        raise _WrongHash


def _download(url: str, to: Path, label: str) -> None:
    """Raises OSError, with the cause in a few words, if the file can't be fetched whole."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as progress:
        if progress.disable:
            console.print(label, markup=False, highlight=False)
        bar = progress.add_task(label, total=None)
        try:
            with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response, to.open("wb") as file:
                response.raise_for_status()
                total = int(response.headers.get("Content-Length", 0)) or None
                for data in response.iter_content(2**16):
                    progress.update(bar, advance=file.write(data), total=total)
        except OSError as error:
            if error.errno:  # from the disk; the network's errors have no number
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            raise OSError(f"HTTP status {status}" if status else "no connection, or it broke off") from None
