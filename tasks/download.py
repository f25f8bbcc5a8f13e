"""Fetching a table, with a progress bar."""

from pathlib import Path

import pooch
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

# To connect, and then between two packets.
TIMEOUT_SECONDS = (4, 8)


class _Bar:
    """Rich's bar, with the methods that pooch expects of one."""

    total = 0

    def __init__(self, progress: Progress, label: str) -> None:
        self._progress, self._bar = progress, progress.add_task(label, total=None)

    def update(self, size: int) -> None:
        self._progress.update(self._bar, advance=size, total=self.total or None)

    def reset(self) -> None:
        self._progress.reset(self._bar)

    def close(self) -> None:
        self._progress.refresh()


def download(url: str, to: Path, label: str) -> None:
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
        fetch = pooch.HTTPDownloader(_Bar(progress, label), chunk_size=2**16, timeout=TIMEOUT_SECONDS)
        try:
            fetch(url, str(to), None)
        except OSError as error:
            if error.errno:  # from the disk; the network's errors have no number
                raise
            status = getattr(getattr(error, "response", None), "status_code", None)
            raise OSError(f"HTTP status {status}" if status else "no connection, or it broke off") from None
