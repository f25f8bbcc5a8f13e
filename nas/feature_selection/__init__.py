"""Ranking a task's columns, on its training rows alone."""
