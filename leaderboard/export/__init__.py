"""Writing results: the public site, and the marks and feedback beside it."""
