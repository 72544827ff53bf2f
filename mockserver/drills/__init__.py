"""Runs a user's command, judges how it coped, and searches for the faults that break it."""
