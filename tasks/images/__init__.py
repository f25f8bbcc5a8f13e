"""A task's images: reading them as people keep them, and storing them as bytes."""
