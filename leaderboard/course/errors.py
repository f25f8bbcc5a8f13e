import math


class Refused(Exception):
    """A request is turned down. The message is for the student."""

    def __init__(self, status: int, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = {} if wait is None else {"Retry-After": str(math.ceil(wait))}
