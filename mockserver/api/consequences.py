"""What a fault makes happen inside the service."""

from mockserver.api.auth import bad_credential
from mockserver.api.context import RequestContext
from mockserver.contract.moments import SECOND
from mockserver.scenario.model import Call, Tokens
from mockserver.scenario.pricing import price

_OTHER_CALL = Tokens(1300, 170)


class Consequences:
    """The World of a fault's kind, for one request that has passed auth and validation."""

    def __init__(self, request: RequestContext) -> None:
        self._request = request

    def expire_token(self) -> None:
        credential = self._request.exchange.credential
        if credential and not credential.is_key:
            self._request.simulation.sessions.expire(credential.secret)
            raise bad_credential(credential)

    def cap_page(self, size: int) -> None:
        query = self._request.query
        if "cursor" in query:
            query["limit"] = min(query["limit"], size)

    def charge_someone(self) -> None:
        request = self._request
        if hasattr(request, "graph"):
            simulation, call = request.simulation, Call(SECOND, _OTHER_CALL, price(_OTHER_CALL))
            simulation.clock.skip(SECOND)
            simulation.world.ledger.charge(
                request.account, simulation.clock.now, request.graph.spec.id, request.user.id, call
            )
