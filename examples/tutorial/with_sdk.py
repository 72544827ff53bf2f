"""Asks one question with the official SDK, and gives up in words on any exception. docs/hunt.md hunts it."""

import os
import sys

from robosystems_client.clients import RoboSystemsClientConfig, RoboSystemsClients
from robosystems_client.clients.operator_client import OperatorOptions, OperatorQueryRequest

config = RoboSystemsClientConfig(os.environ["ROBOSYSTEMS_API_URL"], {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"]})
question = OperatorQueryRequest("What is our cash runway?", enable_rag=True, force_extended_analysis=False)
options = OperatorOptions(on_progress=lambda message, percent: print(message))
try:
    answer = RoboSystemsClients(config).operator.execute_query("kg1a2b3c4d5e6f7a8b", question, options)
except Exception as error:
    sys.exit(f"No answer: {error}")
if answer.error_details:
    sys.exit(f"No answer: {answer.content}")
metadata = answer.metadata or {}
if metadata.get("hit_credit_ceiling") or metadata.get("hit_step_limit"):
    print("This answer was cut short.")
print(answer.content)
