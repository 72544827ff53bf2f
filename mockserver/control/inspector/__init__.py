"""The routes under /_mock/inspector, which serve the web page alone and may change with it."""
