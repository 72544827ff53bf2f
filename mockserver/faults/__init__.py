"""Faults: what each kind does to a request, and which requests a fault hits."""
