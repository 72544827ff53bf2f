"""Asks one question, and works whenever nothing goes wrong. docs/tutorial.md mends it."""

import os

import httpx

api = httpx.Client(base_url=os.environ["ROBOSYSTEMS_API_URL"], headers={"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]})
reply = api.post("/v1/graphs/kg1a2b3c4d5e6f7a8b/operator?mode=sync", json={"message": "What is our cash runway?"})
print(reply.json()["content"])
