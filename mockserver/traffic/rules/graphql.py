"""The rule about GraphQL queries, which the service refuses with a 200."""

from collections.abc import Iterator

from mockserver.contract.operations import GRAPHQL_ID
from mockserver.text import shorten
from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding, json_pointer
from mockserver.traffic.masking import scrub, secrets_of
from mockserver.traffic.rule import RequestRule

_MOST_ERRORS = 20


class GraphQLError(RequestRule):
    """A query that the schema or the service's limits refuse. Made-up data never fails, so errors are the client's."""

    name, severity = "graphql-error", "error"
    remedy = "Mend the query or its variables. The service answers this with a 200 that has `errors`."

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        if evidence.operation.id == GRAPHQL_ID and evidence.exchange.status == 200 and evidence.is_from_service:
            for error in (evidence.reply_field("errors") or [])[:_MOST_ERRORS]:
                message = shorten(scrub(error["message"], secrets_of(evidence.exchange)), 300)
                is_anonymous = error.get("extensions", {}).get("code") == "UNAUTHENTICATED"
                remedy = "Send a key or a token; only introspection needs none." if is_anonymous else ""
                yield self.finding(message, remedy, location="body", pointer=json_pointer(["query"]), kind=message)
