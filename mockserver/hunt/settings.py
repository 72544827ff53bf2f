"""What stays the same for a whole hunt."""

from msgspec import Struct

from mockserver.contract.dialects import DIALECTS


class Terms(Struct, frozen=True):
    """How a driver's users know its settings, for the sentences of a report. These are a command's."""

    client: str = "command"
    timeout: str = "--timeout"
    max_time: str = "--max-time"
    succeeds: str = "It exits 0"
    give_up: str = "Exit with another code than 0, or name the words with which it gives up in --gave-up."
    on_crash: str = "Handle this failure. To give up, say why and exit with an error."
    name_output: str = "If it writes that to a file, name the file with --result."
    keep_state: str = "If it keeps state in files, keep them in $MOCKSERVER_CASE_DIR, which is empty each time."
    ends_well: str = "exit code {code}"
    ends_badly: str = "exit code {code}"


class Settings(Struct, frozen=True):
    """How far a hunt goes, and what its driver can do."""

    dialects: tuple[str, ...] = tuple(DIALECTS)
    max_seconds: float = 300
    pairs: bool = True
    fail_fast: bool = False
    accepted: tuple[str, ...] = ()  # the ids of known bugs, at which `fail_fast` doesn't stop
    ignore: tuple[str, ...] = ()  # rules
    only_routes: tuple[str, ...] = ()  # fault groups or operation ids
    skip_routes: tuple[str, ...] = ()
    shard: tuple[int, int] = (1, 1)  # which, of how many
    has_shortcuts: bool = False  # the driver may take some in a play that isn't plain
    overlaps: bool = False  # the driver plays several at a time, so those that wait long should start first
    terms: Terms = Terms()
