class UnusableInput(Exception):
    """A download, a gradebook or an output folder can't be used. The message says why, and what to do."""
