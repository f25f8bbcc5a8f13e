class UnreadableModel(Exception):
    """A model file can't be graded. The message gives the cause in words that its author can act on."""


class GradingFault(Exception):
    """netgolf or the machine failed, and not the file. It is never a verdict, and replaces no grade."""
