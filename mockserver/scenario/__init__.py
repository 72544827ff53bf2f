"""Scenario files: from YAML to typed, frozen values, with errors that name the line."""
