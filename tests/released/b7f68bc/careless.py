"""A client with bugs, whose hunt and drill were stored with this release."""

import json
import os
from urllib.request import Request, urlopen

url = f"{os.environ['ROBOSYSTEMS_API_URL']}/v1/graphs/{os.environ['MOCKSERVER_GRAPH_ID']}/operator?mode=sync"
headers = {"X-API-Key": os.environ["ROBOSYSTEMS_API_KEY"], "Content-Type": "application/json"}
with urlopen(Request(url, b'{"message": "What is our runway?"}', headers), timeout=1) as reply:
    print(json.load(reply)["content"])
