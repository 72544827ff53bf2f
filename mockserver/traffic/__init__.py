"""Traffic after the fact: the journal, HAR files, the checks, their reports, and the proxy."""
