"""A network on a table as a formula, C, Python or ONNX that needs nothing of netgolf's."""
