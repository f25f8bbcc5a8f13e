"""The server: its API, its pages, and what each request passes."""
