"""Puts an application on a socket: in the foreground, or in a thread as MockServer."""
