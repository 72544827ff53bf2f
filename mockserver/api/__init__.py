"""The emulated routes: auth, errors, streams and faults, on top of a simulation."""
