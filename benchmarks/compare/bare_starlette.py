"""The framework's own cost: fixed replies from the working directory, on the port given as the argument."""

import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route


def fixed(method: str, path: str, file: str) -> Route:
    reply = Path(file).read_bytes()

    async def endpoint(request: Request) -> Response:
        await request.body()
        return Response(reply, media_type="application/json") if "x-api-key" in request.headers else Response(None, 401)

    return Route("/v1/graphs/{graph_id}" + path, endpoint, methods=[method])


if __name__ == "__main__":
    app = Starlette(routes=[fixed("POST", "/operator", "run.json"), fixed("GET", "/audit/mutations", "page.json")])
    uvicorn.run(app, port=int(sys.argv[1]), ws="none", access_log=False, proxy_headers=False, log_level="warning")
