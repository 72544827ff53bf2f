"""Load and faults, on loopback."""
