class UnusableInput(Exception):
    """A download, gradebook, folder or course can't be used. The message says why, and what to do."""
