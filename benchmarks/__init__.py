"""Measurements that stay outside CI: `compare` for speed and memory, `load` for load and faults."""
