"""Reading a model file in a separate process, which can be capped and killed."""
