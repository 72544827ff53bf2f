"""The service's health."""

from mockserver.api.auth import PUBLIC
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.moments import format_moment
from mockserver.contract.reply import Reply, json_reply


@route("getServiceStatus", auth=PUBLIC, bucket=None)
async def read_service_status(request: RequestContext) -> Reply:
    timestamp = format_moment(request.simulation.clock.now, "Z")
    details = {"service": "robosystems-api", "version": "mock"}
    return json_reply({"status": "healthy", "timestamp": timestamp, "details": details})
