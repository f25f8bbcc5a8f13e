"""Find, grade and rank the smallest neural network that meets a task."""

__version__ = "0.2.0"
