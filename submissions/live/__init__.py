"""Models that are objects in their author's own process: exported there, and checked against the export.

A framework's module here is imported only once a model of that framework is given.
"""
