"""The control API under /_mock, and the same commands from Python."""
