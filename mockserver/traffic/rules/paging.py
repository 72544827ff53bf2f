"""Rules about walking through pages with a cursor."""

from collections.abc import Iterator

from mockserver.traffic.rule import Blame, Memory, SequenceRule
from mockserver.traffic.summaries import Filters, RequestSummary

_MOST_LISTINGS = 20


class RepeatedCursor(SequenceRule):
    """One walk reads the same page three times."""

    name, message = "repeated-cursor", "Paging goes round in a circle"
    remedy = "Send each page's next_cursor with the next request, and stop when it is null."
    _TOO_OFTEN = 3

    def __init__(self) -> None:
        self._walks: Memory[int, int] = Memory()  # how often each listing was begun
        self._reads: Memory[tuple[int, int, int], int] = Memory()

    def take(self, request: RequestSummary) -> Blame | None:
        # Asking again for a page that came broken is a retry.
        if "cursor" not in request.operation.query_parameters or not request.is_success:
            return None
        walk = self._walks.get(request.request, 0)
        if not request.cursor:
            self._walks.put(request.request, walk + 1)
            return None
        page = (request.request, walk, hash(request.cursor))
        reads = self._reads.get(page, 0) + 1
        self._reads.put(page, reads)
        return (self.finding(location="query", pointer="/cursor"), request) if reads == self._TOO_OFTEN else None


class ChangedQuery(SequenceRule):
    """A cursor is sent with other filters than those of the page that gave it."""

    name, message = "changed-query", "A later page was asked for with other filters than the page before it"
    remedy = "Send the same filters with every page and every retry: a cursor doesn't remember them."

    def __init__(self) -> None:
        self._filters: Memory[str, list[Filters]] = Memory()  # of each listing that gave a cursor, by the cursor

    def take(self, request: RequestSummary) -> Blame | None:
        if not (request.cursor or request.next_cursor):
            return None
        filters, given_for = request.filters, self._filters.get(request.cursor or "")
        if request.next_cursor and filters not in (known := self._filters.get(request.next_cursor) or []):
            self._filters.put(request.next_cursor, [*known[-_MOST_LISTINGS:], filters])
        # A client may narrow its filters as it goes on. One that it drops brings in what it didn't ask for.
        if given_for and not any(earlier <= filters for earlier in given_for):
            name = min(given_for[-1] - filters)[0]
            return self.finding(location="query", pointer=f"/{name}"), request
        return None


class UnfinishedWalk(SequenceRule):
    """A page's `next_cursor` is never asked for."""

    name, is_opt_in, message = "unfinished-walk", True, "A page's next_cursor was not followed, so entries were missed"
    remedy = "Ask again with cursor=next_cursor until it is null."

    def __init__(self) -> None:
        self._unfollowed: Memory[str, RequestSummary] = Memory()  # by the cursor
        self._latest_cursor: Memory[int, str] = Memory()  # by the listing

    def take(self, request: RequestSummary) -> Blame | None:
        if request.cursor:
            self._unfollowed.pop(request.cursor, None)
        elif request.is_success and self._latest_cursor:
            # A walk that starts over takes the place of the one before it.
            self._unfollowed.pop(self._latest_cursor.pop(request.request, ""), None)
        if not request.next_cursor:
            return None
        self._latest_cursor.put(request.request, request.next_cursor)
        oldest = self._unfollowed.put(request.next_cursor, request)
        return (self.finding(), oldest) if oldest else None

    def finish(self) -> Iterator[Blame]:
        return ((self.finding(), page) for page in self._unfollowed.values())
