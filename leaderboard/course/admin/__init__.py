"""What an instructor's commands do to a course."""
