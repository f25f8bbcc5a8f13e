"""A live course: its folder, its store and its server."""
