"""Runs a user's command against the mock, judges how it coped, and searches for the faults that break it."""
