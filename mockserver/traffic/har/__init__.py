"""HAR files: reading, writing and checking them."""
