"""Traffic after the fact: the journal, HAR files, the rules that judge them, and reports."""
