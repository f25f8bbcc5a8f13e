class UnreadableModel(Exception):
    """A model file can't be graded. The message gives the cause in words that its author can act on."""
