"""The compiled side of the trainer. Start with `buffers.py`, which draws its memory, and `loop.py`."""
