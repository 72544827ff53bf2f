"""The custom fields in which our own HAR files keep what the mock knew of an exchange."""

from typing import Any

# By the field: the attribute of Exchange that it holds, and its type.
PLAIN_MARKS: dict[str, tuple[str, Any]] = {
    "_sandbox": ("sandbox", str),
    "_rule": ("rule", str),
    "_stub": ("is_stub", bool),
    "_open": ("is_open", bool),
    "_fault_lasts": ("fault_lasts", bool),
    "_run_id": ("run_id", str),
    "_run_wrote": ("run_wrote", bool),
}
FAULT = "_fault"  # its label
UNKNOWN_SANDBOX = "_unknown_sandbox"  # why the request was refused
MISS = "_miss"  # the scripted run that came nearest
CLOSED = "_closed"  # milliseconds from the start until a stream's connection closed
PLACE = "_place"  # which journal it is from, and its number there; one sandbox has a new journal after each reset
FINDINGS = "_findings"  # those of the request as it was sent, if masking has changed it
SERIES_CHECKED = "_series_checked"  # its journal dropped entries, so CARRIED holds the findings about series

# In `log`.
DROPPED = "_dropped"  # how many entries the file lacks
CARRIED = "_carried"  # a report on them, and on what no entry shows
