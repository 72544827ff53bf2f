"""Rules about a credential that the service refused because of how it was sent."""

from collections.abc import Iterator

from mockserver.traffic.evidence import Evidence
from mockserver.traffic.findings import Finding
from mockserver.traffic.rule import RequestRule

# What the routes that take only a login token answer to a request without one.
_TOKEN_WANTED = ("Not authenticated", "An interactive session is required for this action")


def _is_refused(evidence: Evidence) -> bool:
    # The 401 of a sign-in is about the password.
    return evidence.exchange.status == 401 and not evidence.exchange.is_altered and not evidence.operation.is_public


class MissingCredential(RequestRule):
    """The reply was a 401 that says that the request had no credential which the route takes."""

    name, severity = "missing-credential", "error"
    message = "The request has no credential"
    remedy = "Send X-API-Key: KEY, or Authorization: Bearer TOKEN with that very spelling."

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        if not _is_refused(evidence):
            return
        # Browsers take credentials out of a HAR file, so only the reply can tell that there was none.
        credential, detail = evidence.exchange.credential, evidence.reply_field("detail")
        if credential is None and detail == "Authentication required":
            yield self.finding(location="header")
        # With no credential at all, asking /v1/auth/me is how an app learns that nobody is signed in.
        elif credential is None and detail == "Not authenticated" and evidence.operation.id != "getCurrentAuthUser":
            yield self.finding(remedy="Send the session's token as Authorization: Bearer TOKEN.", location="header")
        elif credential is not None and credential.is_key and detail in _TOKEN_WANTED:
            remedy = "Sign in, and send Authorization: Bearer TOKEN."
            yield self.finding("This route takes a login token, not an API key", remedy, location="header", kind="key")


class KeyAsBearer(RequestRule):
    """An API key was sent as a token, and the reply was a 401."""

    name, severity = "key-as-bearer", "error"
    message = "An API key is sent as a bearer token"
    remedy = "Send the key in X-API-Key. Authorization: Bearer and ?token= take login tokens only."

    def check(self, evidence: Evidence) -> Iterator[Finding]:
        credential = evidence.exchange.credential
        if _is_refused(evidence) and credential and not credential.is_key and credential.value.startswith("rfs"):
            yield self.finding(location="header")
