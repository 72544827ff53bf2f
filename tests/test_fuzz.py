"""Seeded fuzzing of the parsers that we wrote: each gives a value or its own error, never a traceback or a 500.

FUZZ_EXAMPLES=20000 makes a longer run.
"""

import base64
import json
import os
from contextlib import suppress
from decimal import Decimal

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from mockserver import ScenarioError
from mockserver.api.results import result
from mockserver.proxy.recording import Recorder
from mockserver.scenario.durations import parse_duration
from mockserver.scenario.loader import Loader
from mockserver.scenario.merge import Overrides, build_scenario
from mockserver.simulation.cursors import decode_cursor
from mockserver.simulation.refusal import Refusal
from mockserver.simulation.simulation import Simulation
from mockserver.traffic.formats import render
from mockserver.traffic.har.check import HarError, check_har
from mockserver.traffic.har.parser import parse_entry
from mockserver.traffic.har.reader import BadEntry, exchange_of
from mockserver.traffic.sse import read_events
from tests.support import AUDIT, RUN, Api, code_blocks, http_client

fuzz = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", "200")))
WORDS = [
    "",
    "*",
    "now",
    "1s",
    "sec",
    "user_admin",
    "completed",
    "failed",
    "2026-01-01",
    "base64",
    "hang",
    "\ud800",
    "op_1",
]
scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from([0, 1, 1.0, -1, 202, 2**63, 2**64, *WORDS])
    | st.text(max_size=5)
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", *WORDS]), inner, max_size=2),
    max_leaves=4,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutate(document, data):
    """A copy with a value or two replaced or removed."""
    document = json.loads(json.dumps(document))
    for _ in range(data.draw(st.integers(1, 2))):
        if options := list(places(document)):
            parent, key = options[data.draw(st.integers(0, len(options) - 1))]
            if data.draw(st.integers(0, 4)):
                parent[key] = data.draw(values)
            else:
                del parent[key]
    return document


def splice(content, data, pieces):
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(content)))
        content = (
            content[:at]
            + data.draw(st.sampled_from(pieces) | st.binary(max_size=2))
            + content[at + data.draw(st.integers(0, 8)) :]
        )
    return content


@fuzz
@given(st.text("0123456789.msdh -e٣", max_size=8) | st.floats() | st.integers())
def test_durations(value):
    with suppress(ValueError):
        assert 0 <= parse_duration(value) <= 3650 * 86400 * 10**6


@fuzz
@given(st.integers(0, 10**7))
def test_durations_are_exact(milliseconds):
    forms = (f"{milliseconds}ms", f"{Decimal(milliseconds) / 1000}s", milliseconds / 1000)
    assert {parse_duration(form) for form in forms} == {milliseconds * 1000}


@fuzz
@given(st.data())
def test_cursors(data):
    plain = splice(b"2026-01-15T10:30:00.000001+00:00|oma_1", data, [b"|", b"9999", b"-23:59", b"Z"])
    for cursor in (base64.urlsafe_b64encode(plain).decode(), plain.decode("latin-1")):
        try:
            assert [type(part) for part in decode_cursor(cursor)] == [int, str]
        except Refusal as refusal:
            assert refusal.status == 400


@pytest.fixture(scope="module")
def http(server):
    with http_client(server.url) as client:
        yield client


@fuzz
@given(
    parts=st.lists(
        st.sampled_from(["default", "audit-empty", "..", "/", "", "é", "\\", "%0a", "\0", "x" * 200])
        | st.text(max_size=3),
        max_size=3,
    ),
    start=st.sampled_from(["", "rfs_mock_admin", "mock-revoked"]),
)
def test_credential_suffixes(http, parts, start):
    credential = "~".join([start, *parts])
    in_header = bytes(byte for byte in credential.encode() if byte > 32 and byte != 127)
    replies = [
        http.get(f"/v1/operations/op_{'0' * 26}/stream", params={"token": credential}),
        http.get(f"{AUDIT}?limit=1", headers={"X-API-Key": in_header}),
        http.get(f"{AUDIT}?limit=1", headers={"X-Mock-Sandbox": in_header}),
    ]
    assert {reply.status_code for reply in replies} <= {200, 400, 401, 404}


@fuzz
@given(
    st.lists(st.tuples(st.text("abc_", min_size=1), st.lists(st.text("x:é "), min_size=1))),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.data(),
)
def test_a_cut_stream_gives_a_prefix_of_its_events(events, end, data):
    text = "".join(
        f": note{end}event: {name}{end}" + "".join(f"data: {line}{end}" for line in lines) + end
        for name, lines in events
    ).encode()
    whole = [(name, "\n".join(lines).encode()) for name, lines in events]
    assert read_events(text) == whole
    cut = read_events(text[: data.draw(st.integers(0, len(text)))])
    assert cut == whole[: len(cut)]


EXAMPLES = st.sampled_from(code_blocks("docs/scenarios.md", "yaml"))
LOADER = Loader()


def load_and_play(spec):
    """Either the scenario is refused with reasons, or it works."""
    try:
        scenario = build_scenario("fuzz", LOADER.load(spec).layers, Overrides(speed="instant"))
    except ScenarioError as error:
        assert error.problems
        assert str(error).replace("\n", "").isprintable()
        return
    simulation = Simulation(scenario)
    for graph in simulation.world.graphs.values():
        for user in graph.spec.roles:
            with suppress(Refusal):
                run = simulation.start(user, graph, None, {"message": "revenue"}).run
                run.take_steps()
                assert isinstance(result(run, scenario.dialect)["content"], str)
        assert len(graph.audit.page({}, None, None, None, 5)[0]) <= 5


@fuzz
@given(st.data())
def test_scenario_values(data):
    example = yaml.load(data.draw(EXAMPLES).replace("2026-", "_2026-"), yaml.CSafeLoader)
    load_and_play(mutate(example | {"clock": {}}, data))


@fuzz
@given(data=st.data())
def test_scenario_text(tmp_path_factory, data):
    pieces = [
        b"&a ",
        b"*a",
        b"<<: ",
        b"<<",
        b"? ",
        b"!!int ",
        b"{",
        b"]",
        b"\n",
        b"---\n",
        b": ",
        b"- ",
        b'"',
        b"\t",
        b"1e999",
        b"~",
        b"#",
    ]
    path = tmp_path_factory.mktemp("fuzz") / "s.yaml"
    path.write_bytes(splice(data.draw(EXAMPLES).encode(), data, pieces))
    load_and_play(path)


@pytest.fixture(scope="module")
def real_entries(server):
    with server.sandbox() as mock, Api(mock) as api:
        api.sync(max_credits=3)
        run = api.start("Add a vendor", f"{RUN}/author")
        api.events(run)
        api.status(run)
        api.http.get(AUDIT, params={"limit": 3})
        return mock.har()["log"]["entries"]


def mutate_entries(entries, data):
    entries = json.loads(json.dumps(entries))
    index = data.draw(st.integers(0, len(entries) - 1))
    holder = data.draw(
        st.sampled_from([None, entries[index]["response"]["content"], entries[index]["request"].get("postData")])
    )
    if holder is None:
        entries[index] = mutate(entries[index], data)
    elif holder["text"].startswith("{"):
        holder["text"] = json.dumps(mutate(json.loads(holder["text"]), data))
    else:
        holder["text"] = splice(holder["text"].encode(), data, [b"\r\n\r\n", b"data: ", b"null", b"[]", b"\n"]).decode(
            errors="replace"
        )
    return entries


@fuzz
@given(data=st.data())
def test_har_files(real_entries, data):
    content = json.dumps({"log": {"entries": mutate_entries(real_entries, data)}}).encode()
    with suppress(HarError):
        report = check_har("fuzz.har", content, None, (), lambda: None)
        assert report.counts["checked"] + report.counts["skipped"] == len(real_entries)
        assert all(render(report, form, True).encode() for form in ("text", "json", "junit"))


@fuzz
@given(data=st.data())
def test_a_recording_of_odd_replies_opens_again(real_entries, tmp_path_factory, data):
    recorder = Recorder()
    for entry in mutate_entries(real_entries, data):
        with suppress(BadEntry, HarError):
            recorder.take(exchange_of(parse_entry("fuzz.har", 0, json.dumps(entry).encode())))
    path = tmp_path_factory.mktemp("fuzz") / "recorded.yaml"
    path.write_bytes(recorder.recording().content)
    assert LOADER.load(path).name == "recorded"
