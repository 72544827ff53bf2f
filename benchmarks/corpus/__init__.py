"""Correct clients and bugs to seed in them, which measure what `drill` and `hunt` find."""
