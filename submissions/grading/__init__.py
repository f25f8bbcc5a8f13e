"""From a network and a task to a grade."""
