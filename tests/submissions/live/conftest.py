import re

import pytest


@pytest.fixture
def follow():
    """Run the code that a message gives in backticks, among a student's variables. Gives the last value."""

    def run(message, variables):
        pieces = re.findall(r"`([^`]+)`", message)
        assert pieces, message
        for piece in pieces:
            try:
                code = compile(piece, "advice", "eval")
            except SyntaxError:
                code = compile(piece, "advice", "exec")
            result = eval(code, variables)
        return result

    return run
