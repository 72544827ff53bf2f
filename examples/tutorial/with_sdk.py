"""Asks one question with the official SDK, and gives up in words on any exception. docs/hunt.md hunts it."""

import os
import sys

from robosystems_client.clients import RoboSystemsClientConfig, RoboSystemsClients
from robosystems_client.clients.operator_client import OperatorQueryRequest

config = RoboSystemsClientConfig(os.environ["ROBOSYSTEMS_API_URL"], {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]})
question = OperatorQueryRequest("What is our cash runway?", enable_rag=True, force_extended_analysis=False)
try:
    answer = RoboSystemsClients(config).operator.execute_query("kg1a2b3c4d5e6f7a8b", question)
except Exception as error:
    sys.exit(f"No answer: {error}")
metadata = answer.metadata or {}
if metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit"):
    print("This answer was cut short.")
print(answer.content)
