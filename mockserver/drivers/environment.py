"""The variables that a command is given."""

import os
from collections.abc import Mapping

_LOOPBACK = "127.0.0.1,localhost,::1"

# How `run` and the pytest plugin in its command work together.
REPORT_DIR, PLUGIN_DIALECT = "MOCKSERVER_REPORT_DIR", "MOCKSERVER_PLUGIN_DIALECT"
CASE_DIR = "MOCKSERVER_CASE_DIR"  # an empty folder for each play of a hunt or a drill

# For `--help`; a test holds this to what is set.
VARIABLES = {
    "ROBOSYSTEMS_API_URL": "the mock's base URL",
    "ROBOSYSTEMS_API_KEY": "an admin's API key",
    "MOCKSERVER_TOKEN": "an admin's bearer token",
    "MOCKSERVER_GRAPH_ID": "a graph of that admin",
    "MOCKSERVER_SCENARIO": "the scenario's name",
    "MOCKSERVER_DIALECT": "reference or service",
    REPORT_DIR: "where the pytest plugin reports its own traffic",
    PLUGIN_DIALECT: "--dialect, for the pytest plugin",
    **dict.fromkeys(("NO_PROXY", "no_proxy"), "as it was, with the loopback names added"),
    **dict.fromkeys(
        ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "DENO_CERT"),
        "with --tls: the authorities to trust",
    ),
}


def mock_variables(url: str, state: Mapping[str, str | None]) -> dict[str, str]:
    """`state` is a sandbox's, as the control API gives it."""
    return {
        "ROBOSYSTEMS_API_URL": url,
        # Set even if the scenario has none, so that a real key in the environment is not used.
        "ROBOSYSTEMS_API_KEY": state["api_key"] or "",
        "MOCKSERVER_TOKEN": state["token"] or "",
        "MOCKSERVER_GRAPH_ID": state["graph_id"] or "",
        "MOCKSERVER_SCENARIO": state["scenario"] or "",
        "MOCKSERVER_DIALECT": state["dialect"] or "",
        **without_proxy_for_loopback(),
    }


def without_proxy_for_loopback() -> dict[str, str]:
    """The variables that keep an office proxy from taking requests to the mock. Clients differ in which they read."""
    given = {name: os.environ.get(name) or os.environ.get(name.swapcase()) for name in ("NO_PROXY", "no_proxy")}
    return {name: "*" if hosts == "*" else ",".join(filter(None, (hosts, _LOOPBACK))) for name, hosts in given.items()}
