"""The service as a deterministic simulation: plain Python with no I/O."""
