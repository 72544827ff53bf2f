"""Forwards traffic to a service, and records it as a scenario."""
