"""The students' kit: a wheel that grades, inspects and submits, and a starter notebook for a task."""
