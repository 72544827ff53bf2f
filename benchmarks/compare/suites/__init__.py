"""The test suites that suite.py copies out and times. Each runs in an install of its own."""
