"""From a folder or a course system's download to each student's model files."""
