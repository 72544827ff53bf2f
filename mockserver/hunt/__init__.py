"""The engine of every hunt and drill. It does no I/O: a driver asks it for plays, and hands back observations."""
