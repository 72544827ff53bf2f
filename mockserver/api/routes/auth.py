"""Who the caller is."""

from mockserver.api.auth import ACCOUNT
from mockserver.api.context import RequestContext
from mockserver.api.route import route
from mockserver.contract.reply import Reply, json_reply
from mockserver.simulation.rate_limits import GENERAL


@route("getCurrentAuthUser", auth=ACCOUNT, bucket=GENERAL)
async def describe_caller(request: RequestContext) -> Reply:
    return json_reply({"id": request.user.id, "email": request.user.email, "name": request.user.name})
