"""Measures mockserver, its peers and bare Starlette in one run."""
