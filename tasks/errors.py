"""What can be wrong with a task or a table."""


class UnusableTask(Exception):
    """A task can't be used as it stands. The message says why, and what to do."""


class UnreadableTable(UnusableTask):
    """A table can't be read, or not without guessing."""
