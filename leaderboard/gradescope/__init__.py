"""The Gradescope autograder, and the zip that installs it."""
