"""Drivers: each plays the cases of a hunt on one kind of client."""
