"""Sandboxes, the gateway that picks one for each request, the /_mock routes and the inspector."""
