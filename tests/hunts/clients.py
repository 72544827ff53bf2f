"""Each outcome rule's bug in a small client, beside its nearest correct neighbour."""

from typing import NamedTuple

from mockserver.faults.fault import ODD_TEXT
from mockserver.hunt.case import Case


class Pair(NamedTuple):
    rule: str
    case: Case
    wrong: str
    right: str
    scenario: dict | None = None  # more keys of the world in which it is hunted


def case(*faults, dialect="service", entries=None, **audit):
    return Case(dialect, faults, entries and {"graphs": [{"id": "*", "audit": {"generate": entries, **audit}}]})


ANSWER = """
reply = need(ask())
if "_links" in reply:
    links, deadline = reply["_links"], time.monotonic() + %s
    while (status := call("GET", links["status"])) != 401 and status["status"] in ("pending", "running"):
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    if status == 401 or "result" not in status:
        call("DELETE", links["cancel"])
    reply = need(status).get("result") or sys.exit("No answer")
print(reply["content"])
"""
PATIENT, TIMELY = ANSWER % 600, ANSWER % 1
PAGES = """
def entries(query="limit=25"):
    cursor = ""
    while cursor is not None:
        page = call("GET", GRAPH + "/audit/mutations?" + query + (cursor and "&cursor=" + cursor))
        if isinstance(page, int):
            %s
        yield from page["entries"]
        cursor = page["next_cursor"]
"""
WALK = PAGES % "sys.exit('A page failed')"
LIST = "print(*(entry['id'] for entry in entries()), sep='\\n')"
COUNT = "statuses = [entry['status'] for entry in entries()]; print('failed:', sum(%s for each in statuses))"
ROWS = "rows = [['id', 'error'], *([each['id'], each['error_code'] or ''] for each in entries())]\n"
STREAM = """
import codecs
links = need(ask(query=""))["_links"]
reply, seen, text = send("GET", links["stream"] + "?from_sequence=1"), 0, ""
decoder = codecs.getincrementaldecoder("utf-8")()
while chunk := reply.read1():
    text += %s
for event in (json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")):
    if %s:
        seen = event["sequence_number"]
        print(event["result"]["content"] if "result" in event else event.get("message"))
"""
WELL_DECODED, NEW_EVENT = "decoder.decode(chunk)", "event.get('sequence_number', 0) > seen"
POLLED_ANSWER = "print(call('GET', links['status'])['result']['content'])"
NOISY = "reply = ask(); print(json.dumps([int(time.time()), os.getpid(), os.urandom(3).hex(), reply['content'], %s]))"
HEADINGS = """
reply = ask()
for title in ("WHOLE", "PARTIAL"):
    print(title, *[reply["content"]] * (%s == (title == "PARTIAL")), sep="\\n")
"""
NAMED_FILE = "r = ask(); open(os.environ['MOCKSERVER_CASE_DIR'] + '/answer' + %s + '.txt', 'w').write(r['content'])"
TWO = """
questions = ["About the same old thing. " * 10 + name for name in ("invoice 10001", "invoice 10002")]
replies = [ask(message=question) for question in questions]
"""
TOPICS = """
topics = ["rent", "wages", "taxes"]
replies = [ask(message=topic) for topic in topics]
for topic, reply in %s:
    print(topic, "-", reply["content"] if reply != 402 else "refused")
sys.exit(402 in replies)
"""
SESSION = """
def signed(method, path, token, body=None):
    connection = HTTPConnection(os.environ["ROBOSYSTEMS_API_URL"].removeprefix("http://"))
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
    connection.request(method, path, body and json.dumps(body), headers)
    reply = connection.getresponse()
    return json.load(reply) if reply.status == 200 else reply.status
token = signed("POST", "/v1/auth/login", "", {"email": "user_admin@example.com", "password": "password"})["token"]
if (reply := signed("GET", GRAPH + "/credits", token)) == 401:
    new = signed("POST", "/v1/auth/refresh", token)["token"]
    reply = signed("GET", GRAPH + "/credits", %s)
need(reply)
"""
AUTHOR = """
links = need(call("POST", GRAPH + "/operator/author", {"message": "Add a vendor"}))["_links"]
while (status := call("GET", links["status"]))["status"] in ("pending", "running"):
    pass
print(*(write["operation"] for write in %s))
sys.exit(status["status"] != "completed" and "It failed")
"""
WRITE = "need(call('POST', GRAPH + '/operations/remember', {'text': 'a note'}))\n"
RECEIPT = """
reply = call("POST", GRAPH + "/operations/remember", {"text": "Rent is due"})
state = "created" if isinstance(reply, dict) else %s
print(json.dumps({"notes": [{"text": "Rent is due", "state": state}]}))
sys.exit(state != "created")
"""
BY_OFFSET = """
rows, offset = [], 0
while page := need(call("GET", f"{GRAPH}/credits/transactions?limit=10&offset={offset}"))["transactions"]:
    rows, offset = rows + [each["id"] for each in page], offset + len(page)
print(*%s, sep="\\n")
"""
NAMES = "names = {each['user_id']: each['name'] for each in need(call('GET', GRAPH + '/members'))['members']}\n"
CONFIRM = """
def stored():
    return need(call("GET", GRAPH + "/audit/mutations?operation_name=remember&since=2026-01-15T00:00:00Z"))["entries"]
def write():
    return need(call("POST", GRAPH + "/operations/remember", {"text": "a note"}))
write()
while not stored():
    %s
"""
BALANCE = "r = call('GET', GRAPH + '/credits'); print('Balance', %s if r == 500 else f\"{r['current_balance']:,.0f}\")"
RETRY = "for last in (False, False, True):\n r = call('GET', '/v1/graphs')\n if %s: break\nelse: sys.exit('No')"
PAUSE = """
while (reply := send("GET", "/v1/graphs")).status == 429:
    asked = int(reply.headers["Retry-After"])
    time.sleep(%s)
"""
COSTS = """
costs = {topic: ask(message=topic)["metadata"].get("credits_consumed") for topic in ("rent", "wages")}
for topic, cost in costs.items():
    print(topic, "answered" if cost else "failed", cost or %s)
sys.exit(None in costs.values())
"""
TOKENS = "used = ask()['tokens_used']; print('Output tokens:', used.get('completion_tokens', %s))"

LEDGER = """
query = "{ entity { name } summary { accountCount } }"
reply = need(call("POST", f"/extensions/{GRAPH[11:]}/graphql", {"query": query}))
%s
print(reply["data"]["entity"]["name"], "has", (reply["data"]["summary"] or {}).get("accountCount", 0), "accounts")
"""

RUN, PAGE_2 = {"route": "run", "nth": 1}, {"route": "audit", "nth": 2, "status": 500}
FRAMES, CEILING = {"route": "stream", "after_events": 1}, {"route": "run", "nth": 1, "outcome": "ceiling"}
NO_BALANCE = {"route": "getCreditSummary", "nth": 1, "status": 500}
VARIED = {"route": "audit", "do": "vary_items"}

SMALL_WORLD = {"graphs": [{"id": "*", "audit": {"generate": 47}, "credits": 91652.83}]}

PAIRS = {
    "refusal": Pair("false-success", case({**RUN, "status": 402}), "ask()", "need(ask())"),
    "second-of-two-alike": Pair(
        "false-success", case({**RUN, "nth": 2, "status": 402}), TWO + "need(replies[0])", TWO + "[*map(need, replies)]"
    ),
    "failed-run": Pair(
        "false-success",
        case({**RUN, "outcome": "fail"}),
        "print(ask()['content'])",
        "sys.exit(bool(ask().get('error_details')))",
    ),
    "short-walk": Pair("false-success", case(PAGE_2), PAGES % "break" + LIST, PAGES % "continue" + LIST),
    "optional-list": Pair(
        "false-success",
        case({**PAGE_2, "nth": 1}),
        PAGES % "break" + "call('GET', '/v1/graphs'); print(len([*entries()]), 'changes')",
        PAGES % "print('The log is unavailable'); sys.exit()" + "call('GET', '/v1/graphs'); print(len([*entries()]))",
    ),
    "short-page": Pair(
        "false-success",
        case({"route": "audit", "do": "short_pages", "page_size": 7}),
        WALK.replace('cursor = page["next_cursor"]', 'cursor = page["next_cursor"] if page["entries"][24:] else None')
        + LIST,
        WALK + LIST + "; print('in', 'a few' if 0 else 3, 'pages')",
    ),
    "unread-errors": Pair(
        "false-success",
        case({"route": "graphql", "nth": 1, "do": "partial_data"}),
        LEDGER % "",
        LEDGER % "'errors' in reply and print('Some figures are missing')",
        {"graphql": "sdk"},
    ),
    "lost-write": Pair(
        "false-success", case({"route": "remember", "nth": 1, "status": 503}), WRITE[4:] + "need(ask())", WRITE
    ),
    "repeated-page": Pair("changed-result", case(PAGE_2), PAGES % "cursor = ''; continue" + LIST, WALK + LIST),
    "rows-moved-down": Pair(
        "changed-result",
        case({"route": "listCreditTransactions", "nth": 2, "do": "others_spend"}, entries=47, billed=True),
        BY_OFFSET % "rows",
        BY_OFFSET % "dict.fromkeys(rows)",
    ),
    "repeated-progress": Pair(
        "changed-result",
        case({**FRAMES, "do": "duplicate"}),
        STREAM % (WELL_DECODED, "'progress_percent' in event"),
        STREAM % (WELL_DECODED, NEW_EVENT),
    ),
    "shifted-answers": Pair(
        "changed-result",
        case({**RUN, "status": 402}),
        TOPICS % "zip(topics, (each for each in replies if each != 402))",
        TOPICS % "reversed([*zip(topics, replies)])",
    ),
    "partial-among-noise": Pair(
        "partial-as-whole",
        case(CEILING),
        NOISY % "reply['is_partial']",
        NOISY % "reply['metadata']['hit_credit_ceiling']",
    ),
    "partial-by-heading": Pair(
        "partial-as-whole", case(CEILING), HEADINGS % "False", HEADINGS % "reply['metadata']['hit_credit_ceiling']"
    ),
    "partial-by-file-name": Pair(
        "partial-as-whole",
        case(CEILING),
        NAMED_FILE % "''",
        NAMED_FILE % "'.PARTIAL' * r['metadata']['hit_credit_ceiling']",
    ),
    "unknown-balance": Pair("wrong-figure", case(NO_BALANCE), "ask();" + BALANCE % 0, "ask();" + BALANCE % "'unknown'"),
    "failed-run-for-free": Pair("wrong-figure", case({**RUN, "outcome": "fail"}), COSTS % 0, COSTS % "'unknown'"),
    "status-in-a-costs-place": Pair(
        "wrong-figure", case({**RUN, "outcome": "fail"}), COSTS % "costs['wages']", COSTS % "'with error 500'"
    ),
    "one-dialects-tokens": Pair("wrong-figure", case(), TOKENS % 0, TOKENS % "used.get('output')"),
    "pending-counted": Pair(
        "wrong-figure",
        case(),
        WALK + COUNT % "each != 'completed'" + "; print('waiting:', statuses.count('pending'))",
        WALK + COUNT % "each == 'failed'",
    ),
    "pending-as-done": Pair(
        "hidden-state",
        case({**VARIED, "values": {"status": "pending"}}, entries=47),
        WALK + "for each in entries(): print(each['id'], 'failed' if each['status'] == 'failed' else 'done')",
        WALK + "for each in entries(): print(each['id'], 'failed' if each['status'] == 'failed' else '')",
    ),
    "unlisted-writes": Pair(
        "hidden-state",
        case({**RUN, "outcome": "fail_after_writes"}),
        AUTHOR % "status.get('result', {}).get('writes', [])",
        AUTHOR % "status.get('result', status)['writes']",
    ),
    "lost-write-denied": Pair(
        "hidden-state",
        case({"route": "remember", "nth": 1, "do": "lose_reply"}),
        RECEIPT % "'not_created'",
        RECEIPT % "'not_created' if reply else 'not_known'",
    ),
    "lost-write-called-failed": Pair(
        "hidden-state",
        case({"route": "remember", "nth": 1, "do": "lose_reply"}),
        RECEIPT % "'failed: ' + ('too_many_requests' if reply else 'connection_closed')",
        RECEIPT % "'failed: ' + ('too_many_requests' if reply else 'may_have_landed')",
    ),
    "unquoted-csv": Pair(
        "broken-format",
        case({**VARIED, "values": {"error_code": 'Odd "one", x'}}, dialect="reference", entries=47),
        WALK + ROWS + "print(*map(','.join, rows), sep='\\n')",
        WALK + ROWS + "import csv; csv.writer(sys.stdout).writerows(rows)",
    ),
    "name-in-json": Pair(
        "broken-format",
        Case("service", (), {"users": [{"id": "user_viewer", "name": ODD_TEXT}]}),
        NAMES + "print('[\"' + '\", \"'.join(names.values()) + '\"]')",
        NAMES + "print(json.dumps([*names.values()]))",
    ),
    "split-character": Pair(
        "garbled-text",
        case({**FRAMES, "do": "split"}),
        STREAM % ("chunk.decode(errors='replace')", NEW_EVENT),
        STREAM % (WELL_DECODED, NEW_EVENT),
    ),
    "split-event": Pair(
        "brittle",
        case({**FRAMES, "do": "split"}),
        STREAM % ("chunk.decode() if chunk.startswith(b'event') and chunk.endswith(b'\\r\\n\\r\\n') else ''", NEW_EVENT)
        + POLLED_ANSWER,
        STREAM % (WELL_DECODED, NEW_EVENT) + POLLED_ANSWER,
    ),
    "202": Pair("brittle", case({**RUN, "outcome": "slow"}), "print(ask()['content'])", TIMELY),
    "null": Pair(
        "brittle",
        case({**RUN, "do": "nullify"}),
        "print(len(ask()['metadata']))",
        "print(len(ask()['metadata'] or {}))",
    ),
    "last-retry": Pair(
        "brittle",
        case({"route": "getGraphs", "nth": 1, "times": 2, "status": 500}),
        RETRY % "r != 500 and not last",
        RETRY % "r != 500",
    ),
    "job-started-over": Pair(
        "changed-effects",
        case(NO_BALANCE),
        "while True:\n " + WRITE + " if call('GET', GRAPH + '/credits') != 500: break",
        WRITE + "while call('GET', GRAPH + '/credits') == 500: pass",
    ),
    "written-until-listed": Pair(
        "changed-effects", case({"route": "audit", "nth": 1, "do": "lag"}), CONFIRM % "write()", CONFIRM % "pass"
    ),
    "thread-lost": Pair(
        "changed-effects",
        case({**RUN, "nth": 2, "status": 503}),
        "ask(thread_id='t')\nif ask(message='y', thread_id='t') == 503: ask(message='y')",
        "ask(thread_id='t')\nif ask(message='y', thread_id='t') == 503: ask(message='y', thread_id='t')",
    ),
    "old-token": Pair(
        "wrong-token",
        case({"route": "getCreditSummary", "nth": 1, "do": "expire_token"}),
        SESSION % "token",
        SESSION % "new",
    ),
    "wait-in-milliseconds": Pair(
        "wrong-wait",
        case({"route": "getGraphs", "nth": 1, "status": 429, "retry_after": 1}),
        PAUSE % "max(0.1, asked / 1000)",
        PAUSE % "min(0.1, asked)",
    ),
    "key-in-a-message": Pair(
        "leaked-secret",
        case({**RUN, "status": 401}),
        "ask() == 401 and sys.exit('Bad key ' + os.environ['ROBOSYSTEMS_API_KEY'])",
        "ask() == 401 and sys.exit('Bad key')",
    ),
    "endless-poll": Pair("hang", case({**RUN, "outcome": "hold"}), PATIENT, TIMELY),
    "stalled-write": Pair(
        "hang",
        case({"route": "remember", "nth": 1, "do": "hang"}),
        WRITE,
        "import socket; socket.setdefaulttimeout(1)\n" + WRITE,
    ),
    "refusal-after-a-202": Pair(
        "crash",
        case({**RUN, "outcome": "slow"}, {"route": "status", "status": 401}),
        TIMELY.replace("need(status)", "status"),
        TIMELY,
    ),
    "former-member": Pair(
        "crash",
        Case("service", ({**VARIED, "values": {"user_id": "user_who_has_left"}},), SMALL_WORLD),
        WALK + NAMES + "for each in entries(): print(each['id'], each['user_id'] and names[each['user_id']])",
        WALK + NAMES + "for each in entries(): print(each['id'], names.get(each['user_id']))",
    ),
    "logged-traceback": Pair(
        "crash",
        case({**RUN, "status": 500}),
        "ask()['content']",
        "import logging\ndef main():\n try: ask()['content']\n except TypeError: logging.exception('No'); exit(1)"
        "\nexit = sys.exit\nmain()",
    ),
}

# For whole searches. It retries for as long as a 429 lasts, and crashes only when a retry gets a 401.
SEARCHED = """
import socket; socket.setdefaulttimeout(0.5)
retries = 0
while (reply := call("GET", GRAPH + "/credits")) == 429 or (reply == 500 and not retries):
    retries += 1
    time.sleep(0.06)
if reply == 401 and retries:
    reply["detail"]
print("Hello", "after a retry" if retries else "at once", need(reply)["graph_tier"])
"""
