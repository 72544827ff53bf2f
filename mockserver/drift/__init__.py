"""Sends the same probes to a service and to the mock, and reports where they behave differently."""
