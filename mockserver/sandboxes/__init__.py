"""Sandboxes: one scenario's live state, the set of them, and which one a request belongs to."""
