openapi: 3.1.0
info:
  title: The control API of mockserver
  version: "1"
  description: >-
    Makes, steers and checks sandboxes, and lets a driver in any language hunt a client.
    A query parameter that is not listed here is refused with a 400. A value or a
    key of a body that is not allowed is refused with a 422.
servers: [{url: /_mock}]
security: [{}, {controlToken: []}]

paths:
  /health:
    get:
      operationId: getHealth
      summary: Says that the server is ready
      responses:
        "200":
          description: It is ready
          content:
            application/json:
              schema:
                type: object
                required: [status, version]
                properties: {status: {const: ok}, version: {type: string}}
        default: &error {$ref: "#/components/responses/Error"}
  /openapi.json:
    get:
      operationId: getOpenApi
      summary: Gives this document
      responses: &document
        "200": {$ref: "#/components/responses/Document"}
        default: *error
  /scenario.schema.json:
    get:
      operationId: getScenarioSchema
      summary: Gives the JSON Schema of scenario files
      responses: *document
  /faults:
    get:
      operationId: getFaultChoices
      summary: Lists the routes, kinds and outcomes that a fault can have
      responses:
        "200":
          description: The choices
          content: {application/json: {schema: {$ref: "#/components/schemas/FaultChoices"}}}
        default: *error
  /scenarios:
    get:
      operationId: listScenarios
      summary: Lists the scenarios that have names
      responses:
        "200":
          description: The scenarios
          content:
            application/json:
              schema:
                type: object
                required: [scenarios]
                properties: {scenarios: {type: array, items: {$ref: "#/components/schemas/ScenarioSummary"}}}
        default: *error
  /scenarios/{name}:
    parameters: [&name {$ref: "#/components/parameters/name"}]
    get:
      operationId: getScenario
      summary: Gives a scenario's YAML
      responses:
        "200":
          description: The scenario
          content:
            application/json:
              schema:
                type: object
                required: [name, yaml]
                properties: {name: {type: string}, yaml: {type: string}}
        default: *error

  /sandboxes:
    get:
      operationId: listSandboxes
      summary: Lists the sandboxes, and says how the last reload went
      responses:
        "200":
          description: The sandboxes, by name
          content:
            application/json:
              schema:
                type: object
                required: [sandboxes, served, reloads, reload_error]
                properties:
                  sandboxes: {type: array, items: {$ref: "#/components/schemas/SandboxSummary"}}
                  served: {type: string, description: The name of the default sandbox's scenario.}
                  reloads: {type: integer}
                  reload_error: {type: [string, "null"]}
        default: *error
  /sandboxes/{name}:
    parameters: [*name]
    put:
      operationId: putSandbox
      summary: Makes or replaces a sandbox
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/SandboxSettings"}}}
      responses: &state
        "200": {$ref: "#/components/responses/SandboxState"}
        default: *error
    get:
      operationId: getSandbox
      summary: Gives a sandbox's credentials, clock, balances and faults
      responses: *state
    delete:
      operationId: deleteSandbox
      summary: Removes a sandbox
      responses:
        "200":
          description: It is gone
          content:
            application/json:
              schema: {type: object, required: [deleted], properties: {deleted: {type: string}}}
        default: *error
  /sandboxes/{name}/reset:
    parameters: [*name]
    post:
      operationId: resetSandbox
      summary: Starts a sandbox afresh, and cuts its open requests
      responses: *state
  /sandboxes/{name}/clock:
    parameters: [*name]
    post:
      operationId: advanceClock
      summary: Moves the clock, and every run with it
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [advance]
              properties: {advance: {$ref: "../scenario/scenario.schema.json#/$defs/duration"}}
      responses:
        "200":
          description: The sandbox, with its new time
          content: {application/json: {schema: {$ref: "#/components/schemas/SandboxSummary"}}}
        default: *error
  /sandboxes/{name}/release:
    parameters: [*name]
    post:
      operationId: releaseRuns
      summary: Lets unfinished runs past a hold, even one that they have yet to reach
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                hold: {type: [string, "null"], description: Only past this hold.}
                operation_id: {type: [string, "null"], description: Only this run.}
      responses:
        "200":
          description: The ids of the runs that had such a hold
          content:
            application/json:
              schema: {type: object, required: [released], properties: {released: {type: array, items: {type: string}}}}
        default: *error
  /sandboxes/{name}/runs:
    parameters: [*name]
    get:
      operationId: listRuns
      summary: Lists the runs, newest first. Reading moves none
      parameters: [&last {$ref: "#/components/parameters/last"}]
      responses:
        "200":
          description: The runs
          content:
            application/json:
              schema:
                type: object
                required: [runs]
                properties: {runs: {type: array, items: {$ref: "#/components/schemas/RunSummary"}}}
        default: *error
    post:
      operationId: addRun
      summary: Puts a run rule in front of the others
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "../scenario/scenario.schema.json#/$defs/run"}}}
      responses: *state
  /sandboxes/{name}/runs/{id}:
    parameters: [*name, &id {$ref: "#/components/parameters/id"}]
    get:
      operationId: getRun
      summary: Gives a run, with its calls and events
      responses:
        "200":
          description: The run
          content: {application/json: {schema: {$ref: "#/components/schemas/RunState"}}}
        default: *error
  /sandboxes/{name}/writes:
    parameters: [*name]
    post:
      operationId: addWrite
      summary: Declares a write operation, or puts a rule for one in front of the others
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "../scenario/scenario.schema.json#/$defs/write"}}}
      responses: *state
  /sandboxes/{name}/queries:
    parameters: [*name]
    post:
      operationId: addQuery
      summary: Puts a rule for Cypher queries in front of the others
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "../scenario/scenario.schema.json#/$defs/query"}}}
      responses: *state
  /sandboxes/{name}/faults:
    parameters: [*name]
    post:
      operationId: addFault
      summary: Puts a fault in front of the others. It is the first in the reply
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "../scenario/scenario.schema.json#/$defs/fault"}}}
      responses: *state
  /sandboxes/{name}/faults/{id}:
    parameters: [*name, *id]
    delete:
      operationId: removeFault
      summary: Removes a fault
      responses: *state
  /sandboxes/{name}/audit:
    parameters: [*name]
    post:
      operationId: addAuditEntry
      summary: Adds an entry to a graph's audit log
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewAuditEntry"}}}
      responses:
        "200":
          description: The entries that were made, as the audit log shows them
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                properties: {entries: {type: array, items: &object {type: object, additionalProperties: true}}}
        default: *error
  /sandboxes/{name}/balance:
    parameters: [*name]
    post:
      operationId: setBalance
      summary: Sets a balance. The change shows in the transactions
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "../scenario/scenario.schema.json#/$defs/setBalance"}}}
      responses: *state
  /sandboxes/{name}/revoke:
    parameters: [*name]
    post:
      operationId: revokeCredential
      summary: Refuses a key or token from now on
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [credential]
              properties: {credential: {type: string}}
      responses: *state

  /sandboxes/{name}/requests:
    parameters: [*name]
    get:
      operationId: listRequests
      summary: Gives the journal, oldest first
      parameters:
        - *last
        - name: body_limit
          in: query
          description: Cuts each body to this many characters.
          schema: &count {type: integer, minimum: 1, maximum: 999999999}
        - name: wait_for
          in: query
          description: Waits until the sandbox has had this many requests. After 10 s the reply is a 408.
          schema: *count
      responses:
        "200":
          description: The requests
          content:
            application/json:
              schema:
                type: object
                required: [requests, dropped]
                properties:
                  requests: {type: array, items: {$ref: "#/components/schemas/RecordedRequest"}}
                  dropped: {type: integer, description: How many older ones the journal no longer holds.}
        default: *error
  /sandboxes/{name}/findings:
    parameters: [*name]
    get:
      operationId: getFindings
      summary: Checks the sandbox's traffic against the contract
      parameters:
        - {name: strict, in: query, description: Fails on warnings too., schema: {type: boolean}}
        - name: enable
          in: query
          description: Switches rules on. Repeat it, or separate names with commas.
          schema: &names {type: array, items: {type: string}}
        - {name: ignore, in: query, description: "Switches rules off, in the same way.", schema: *names}
        - {name: format, in: query, description: "Default: json.", schema: {enum: [json, text, junit]}}
      responses:
        "200":
          description: The report, whether or not the traffic passes
          content:
            application/json: {schema: {$ref: "#/components/schemas/Report"}}
            text/plain: {schema: {type: string}}
            application/xml: {schema: {type: string}}
        default: *error
  /sandboxes/{name}/har:
    parameters: [*name]
    get:
      operationId: getHar
      summary: Gives the journal as HAR 1.2
      responses: *document

  /hunts:
    post:
      operationId: startHunt
      summary: Starts a hunt, whose cases the caller plays
      description: >-
        Take a case, run the client against its sandbox, and hand in its ending, any number at a time, until the hunt is
        over. Then read the report and delete the hunt. A server holds 16 hunts, each with up to 64 cases out. A case
        that is not heard of for 10 minutes is offered again, and a hunt that is not is deleted.
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/HuntSettings"}}}
      responses:
        "200":
          description: It has started, and so has its time
          content: {application/json: {schema: {type: object, required: [id], properties: {id: {type: string}}}}}
        default: *error
  /hunts/page.js:
    get:
      operationId: getPageScript
      summary: Gives the script that settles a hunted page, and reads its views
      responses:
        "200":
          description: To be run in the page before its own scripts
          content: {text/javascript: {schema: {type: string}}}
        default: *error
  /hunts/{id}:
    parameters: [*id]
    delete:
      operationId: deleteHunt
      summary: Removes a hunt, with the sandboxes of its cases
      responses:
        "200":
          description: It is gone
          content:
            application/json:
              schema: {type: object, required: [deleted], properties: {deleted: {type: string}}}
        default: *error
  /hunts/{id}/cases:
    parameters: [*id]
    post:
      operationId: takeCase
      summary: Gives the next case, in a fresh sandbox
      responses:
        "200":
          description: With no case, ask again once one that is out has been handed in
          content:
            application/json:
              schema:
                type: object
                required: [case, is_over, done, planned]
                properties:
                  case: {anyOf: [{$ref: "#/components/schemas/HuntCase"}, {type: "null"}]}
                  is_over: {type: boolean, description: The cases that are still out are no longer needed.}
                  done: {type: integer}
                  planned: {type: integer, description: It grows as the hunt learns more.}
        default: *error
  /hunts/{id}/cases/{case}/skip:
    parameters: [*id, &case {name: case, in: path, required: true, schema: {type: string}}]
    post:
      operationId: skipWait
      summary: Skips time in which both the client and the mock would only wait
      description: >-
        For a driver that controls its client's clock. The mock may skip less than was asked, or nothing if the client
        has news to take in. Move the client's clock to the reply's total, let it run, and ask again.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Wait"}}}
      responses:
        "200":
          description: The case's totals
          content:
            application/json:
              schema:
                type: object
                required: [skipped, requests]
                properties: {skipped: {type: number, description: In seconds.}, requests: {type: integer}}
        default: *error
  /hunts/{id}/cases/{case}/ending:
    parameters: [*id, *case]
    post:
      operationId: endCase
      summary: Hands in what happened, once the client has stopped, and removes the case's sandbox
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Ending"}}}
      responses:
        "200":
          description: It has been taken
          content:
            application/json:
              schema: {type: object, required: [ended], properties: {ended: {type: string}}}
        default: *error
  /hunts/{id}/report:
    parameters: [*id]
    get:
      operationId: getHuntReport
      summary: Gives what has been found so far
      parameters:
        - name: format
          in: query
          description: "Default: json. `github` is annotations, and `summary` the Markdown of a step summary."
          schema: {enum: [json, text, junit, github, summary, html]}
      responses:
        "200":
          description: The report, whether or not the hunt passes
          content:
            application/json: {schema: {$ref: "#/components/schemas/HuntReport"}}
            text/plain: {schema: {type: string}}
            application/xml: {schema: {type: string}}
            text/html: {schema: {type: string}}
        default: *error
  /hunts/{id}/accepted:
    parameters: [*id]
    post:
      operationId: updateAccepted
      summary: Gives an accepted file with this hunt's bugs in it, and without those that are gone
      requestBody:
        required: true
        content: {application/json: {schema: &accepted {$ref: "#/components/schemas/AcceptedFile"}}}
      responses:
        "200":
          description: The file as it should now be
          content: {application/json: {schema: *accepted}}
        default: *error

components:
  securitySchemes:
    controlToken: {type: http, scheme: bearer, description: "The server's --control-token, if it has one."}
  parameters:
    name: {name: name, in: path, required: true, schema: {type: string}}
    id: {name: id, in: path, required: true, schema: {type: string}}
    last: {name: last, in: query, description: Gives only the newest so many., schema: *count}
  responses:
    Error:
      description: The command was refused
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Document:
      description: The document
      content: {application/json: {schema: *object}}
    SandboxState:
      description: The sandbox as it is now
      content: {application/json: {schema: {$ref: "#/components/schemas/SandboxState"}}}
  schemas:
    Error:
      type: object
      required: [detail]
      properties:
        detail: {type: string, description: "What is wrong, and what to do."}
        problems:
          description: Each mistake in a body.
          type: array
          items:
            type: object
            required: [file, line, key, message, remedy]
            properties:
              file: {type: string}
              line: {type: [integer, "null"]}
              key: {type: string}
              message: {type: string}
              remedy: {type: string}
    FaultChoices:
      type: object
      required: [kinds, routes, operations, outcomes]
      properties:
        kinds:
          type: array
          items:
            type: object
            required: [name, title, on_any_route, counts_events, takes_fields]
            properties:
              name: {type: string}
              title: {type: string}
              on_any_route: {type: boolean}
              counts_events: {type: boolean}
              takes_fields: {type: boolean}
        routes: *names
        operations: *names
        outcomes:
          type: array
          items: {type: object, required: [name, title], properties: {name: {type: string}, title: {type: string}}}
    ScenarioSummary:
      type: object
      required: [name, description, drill]
      properties:
        name: {type: string}
        description: {type: string}
        drill: {enum: [recovers, gives-up, null]}
    Scenario:
      description: The keys of a scenario file. The served document spells them out.
      type: object
      additionalProperties: true
    SandboxSettings:
      type: object
      additionalProperties: false
      properties:
        scenario:
          description: A scenario's name, or its keys. It is layered over the served one.
          anyOf: [{type: string}, {$ref: "#/components/schemas/Scenario"}]
        seed: &seed {$ref: "../scenario/scenario.schema.json#/$defs/seed"}
        speed: &speed {$ref: "../scenario/scenario.schema.json#/$defs/speed"}
        dialect: &dialect {enum: [reference, service]}
    NewAuditEntry:
      description: The keys of an audit entry in a scenario file, where `after` counts from now.
      type: object
      additionalProperties: true
      properties:
        graph: {type: string, description: "Default: the fallback graph, or else the first."}
    SandboxSummary:
      type: object
      required: [name, life, scenario, seed, dialect, speed, now, requests, open_requests, runs, credits_spent]
      properties:
        name: {type: string}
        life: {type: string, description: Changes whenever the sandbox is reset or replaced.}
        scenario: {type: string}
        seed: *seed
        dialect: *dialect
        speed: *speed
        now: {type: string, format: date-time, description: The simulated time.}
        requests: {type: integer}
        open_requests: {type: integer}
        runs: {type: integer}
        credits_spent: {type: number}
    SandboxState:
      allOf:
        - $ref: "#/components/schemas/SandboxSummary"
        - type: object
          required: [description, graph_id, api_key, token, email, password, graphs, faults, dropped]
          properties:
            description: {type: string}
            graph_id: &text {type: [string, "null"]}
            api_key: *text
            token: *text
            email: *text
            password: *text
            graphs:
              type: array
              items:
                type: object
                required: [id, name, balance]
                properties: {id: {type: string}, name: {type: string}, balance: {type: number}}
            faults:
              type: array
              items:
                description: A fault's own keys, with its id and how many requests it has hit.
                type: object
                additionalProperties: true
                required: [id, route, hits]
                properties: {id: {type: string}, route: {type: string}, hits: {type: integer}}
            dropped:
              description: What the sandbox has forgotten, to stay within its limits.
              type: object
              required: [requests, runs, transactions, audit_entries]
              properties:
                requests: {type: integer}
                runs: {type: integer}
                transactions: {type: integer}
                audit_entries: {type: integer}
    RunSummary:
      type: object
      required: [operation_id, status, message, operator, mode, graph_id, user_id, rule, created_at, credits,
        max_credits, stopped_by, hold, thread_id, is_expired, writes, failed_writes]
      properties:
        operation_id: {type: string}
        status: {enum: [pending, running, awaiting_input, completed, failed, cancelled]}
        message: {type: string, description: Its first 200 characters.}
        operator: {type: string}
        mode: {type: string}
        graph_id: {type: string}
        user_id: {type: string}
        rule: {type: [string, "null"], description: The rule that scripts it.}
        created_at: {type: string, format: date-time}
        credits: {type: number}
        max_credits: {type: [number, "null"]}
        stopped_by: {enum: [ceiling, step_limit, cancelled, null]}
        hold: {type: [string, "null"], description: The hold at which it waits.}
        thread_id: *text
        is_expired: {type: boolean}
        writes: {type: integer}
        failed_writes: {type: integer}
    RunState:
      allOf:
        - $ref: "#/components/schemas/RunSummary"
        - type: object
          required: [calls, events, result, error]
          properties:
            calls:
              description: Its model calls. The last may be in flight, and the answer's has no tool.
              type: array
              items:
                type: object
                required: [tool, is_write, error, credits, seconds, is_done]
                properties:
                  tool: *text
                  is_write: {type: boolean}
                  error: *text
                  credits: {type: number}
                  seconds: {type: number}
                  is_done: {type: boolean}
            events: &events {type: array, items: {$ref: "#/components/schemas/Event"}}
            result: {type: [object, "null"], additionalProperties: true}
            error: *text
    Event:
      type: object
      required: [event, data]
      properties: {event: {type: string}, data: {description: "Its JSON, or its text if it holds none."}}
    RecordedRequest:
      description: A request with its reply. Credentials are masked.
      type: object
      required: [number, time, method, url, path, query, headers, body, operation, status, is_open, reply, events,
        operation_id, rule, nearest_miss, fault, note]
      properties:
        number: {type: integer, description: "From 1, in the order of arrival."}
        time: {type: number, description: Real seconds since 1970.}
        method: {type: string}
        url: {type: string, description: "The path and query, as sent."}
        path: {type: string}
        query: &texts {type: object, additionalProperties: {type: string}}
        headers: *texts
        body: *text
        operation: {type: [string, "null"], description: Its operationId in the emulated API's contract.}
        status: {type: [integer, "null"], description: "null: no reply, or none yet."}
        is_open: {type: boolean}
        reply: *text
        events: *events
        operation_id: {type: [string, "null"], description: The run that it started or named.}
        rule: *text
        nearest_miss:
          description: The rule that came nearest, if none matched.
          type: [object, "null"]
          required: [rule, reasons]
          properties: {rule: {type: string}, reasons: *names}
        fault: *text
        note: {type: [string, "null"], description: Why it was refused.}
    Report:
      type: object
      required: [passed, checked, skipped, aborted, not_captured, unreached, unknown_sandbox, dropped,
        missing_evidence, findings, coverage, skipped_routes]
      properties:
        passed: {type: boolean, description: It is false too if no request was checked.}
        checked: {type: integer}
        skipped: {type: integer}
        aborted: {type: integer}
        not_captured: {type: integer}
        unreached: {type: integer}
        unknown_sandbox: {type: integer}
        dropped: {type: integer}
        missing_evidence: *names
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        coverage:
          description: Counts of requests by operation and status.
          type: object
          additionalProperties: &counts {type: object, additionalProperties: {type: integer}}
        skipped_routes:
          description: Counts of skipped requests by reason and route.
          type: object
          additionalProperties: *counts
    Finding:
      description: One mistake, however often it was made. `request`, `pointer` and `value` are those of the first time.
      type: object
      required: [rule, message, remedy, location, pointer, value, kind, operation, request, sandbox, count, exchanges,
        severity, side]
      properties:
        rule: {type: string}
        message: {type: string}
        remedy: {type: string}
        location: {type: [string, "null"], description: "path, query, header, body, reply or event."}
        pointer: {type: [string, "null"], description: A JSON pointer into `location`.}
        value: *text
        kind: {type: string, description: Tells mistakes at one place apart.}
        operation: {type: string}
        request: {type: string}
        sandbox: {type: string}
        count: {type: integer}
        exchanges: {type: array, items: {type: integer}, description: The numbers of the latest requests that made it.}
        severity: {enum: [error, warning]}
        side: {enum: [client, service]}
    HuntSettings:
      type: object
      additionalProperties: false
      properties:
        test: {type: string, description: The name under which it has its entries in the accepted file.}
        scenario:
          description: The world of every case, as a scenario's name or keys. It is layered over the served one.
          anyOf: [{type: string}, {$ref: "#/components/schemas/Scenario"}]
        seed: *seed
        speed: *speed
        dialects: {type: array, minItems: 1, items: *dialect, description: "Default: both."}
        max_time: {$ref: "../scenario/scenario.schema.json#/$defs/duration"}
        pairs: {type: boolean, description: "Tries a second fault in the client's recovery. Default: true."}
        fail_fast: {type: boolean}
        enable: *names
        ignore: *names
        only_routes: *names
        skip_routes: *names
        shard: {type: string, description: Such as 2/4.}
        accepted: *accepted
        update_accepted: {type: boolean, description: Every bug counts as accepted.}
        require_complete: {type: boolean}
        in_turn:
          type: boolean
          description: >-
            One case is out at a time, and takes every request that names no sandbox. This is for a client whose key or
            password is built in. A hunt changes to it by itself if its first case's requests went to the default sandbox.
        overlaps: {type: boolean, description: "The driver plays several cases at a time, so long waits start first."}
        has_shortcuts: {type: boolean, description: "The driver has a quicker way to play a case that isn't plain."}
        terms:
          description: How the driver's users know things, for the report's sentences. The defaults are a command's.
          type: object
          additionalProperties: false
          properties:
            client: {type: string, description: What is hunted.}
            timeout: {type: string, description: The setting for one case's time.}
            max_time: {type: string, description: The setting for the hunt's time.}
            succeeds: {type: string, description: Starts a sentence that says that the client reported success.}
            give_up: {type: string, description: How to say that it gave up.}
            on_crash: {type: string, description: The remedy for a crash.}
            name_output: {type: string, description: How to let the hunt see more of its output.}
            keep_state: {type: string, description: How to keep one case's state from the next.}
            ends_well: {type: string, description: "Ends a story. It may hold {code}."}
            ends_badly: {type: string, description: "Ends a story. It may hold {code}."}
    AcceptedFile:
      type: object
      additionalProperties: false
      required: [name, text]
      properties: {name: {type: string, description: For messages.}, text: {type: string}}
    HuntCase:
      type: object
      required: [id, title, sandbox, other_user, is_first, is_plain, may_be_reported]
      properties:
        id: {type: string}
        title: {type: string, description: What the service will do.}
        sandbox: {$ref: "#/components/schemas/SandboxState"}
        other_user:
          description: Who may sign in on a page after the sandbox's own user.
          type: [object, "null"]
          required: [email, password]
          properties: {email: {type: string}, password: {type: string}}
        is_first: {type: boolean, description: "Nothing goes wrong in it, and it is played alone."}
        is_plain: {type: boolean, description: "The driver must take no shortcut, as when a bug is confirmed."}
        may_be_reported: {type: boolean, description: "A report's `shown_by` may name it, so keep its screenshots."}
    Wait:
      type: object
      additionalProperties: false
      required: [seconds]
      properties:
        seconds: &seconds {type: number, minimum: 0, maximum: 1000000}
        unanswered: {type: integer, minimum: 0, description: How many requests the client is waiting for.}
    Ending:
      type: object
      additionalProperties: false
      properties:
        exit_code:
          description: "Default: 0. null: it has none, as a page doesn't."
          type: [integer, "null"]
          minimum: -4294967296
          maximum: 4294967296
        outputs:
          description: What it showed, by name. `stderr` is taken for a log.
          type: object
          additionalProperties: {type: string}
        stopped_for: {enum: [timeout, flood, null]}
        gave_up: {type: boolean, description: "It said so, whatever its exit code."}
        crash:
          description: An uncaught exception.
          type: [object, "null"]
          additionalProperties: false
          required: [error]
          properties:
            error: {type: string}
            place: {type: string, description: FILE:LINE in the user's own code.}
            code: {type: string, description: "That line's text, by which the crash is known when lines move."}
            is_assertion: {type: boolean}
        has_unread_files: {type: boolean, description: It wrote files that are not among the outputs.}
        seconds: *seconds
        views:
          description: What a page showed at its test's end, and then after a reload or another user's sign-in.
          type: array
          maxItems: 2
          items:
            type: object
            additionalProperties: false
            required: [moment, text, controls, requests]
            properties:
              moment: {enum: [end, reload, other-user]}
              text: {type: string}
              controls: {type: integer, description: How many a user could use.}
              requests: {type: integer, description: How many the sandbox had had by then.}
              is_settled: {type: boolean}
              asks_for_password: {type: boolean}
              storm: {type: string, description: The path of a request that it kept sending without a pause.}
    HuntReport:
      description: What `mockserver hunt --format json` prints, with `shown_by`.
      type: object
      additionalProperties: true
      required: [passed, complete, exit_code, summary, no_verdict, cases, untried, bugs, gone, shown_by]
      properties:
        passed: {type: boolean}
        complete: {type: boolean}
        exit_code: {type: integer, description: The command's.}
        summary: {type: string}
        no_verdict: {type: [string, "null"], description: Why nothing can be said of the client.}
        cases: {type: integer}
        untried: {type: integer}
        bugs:
          type: array
          items:
            type: object
            additionalProperties: true
            required: [id, rule, harm, accepted, service, client, user, remedy, also, scenario]
            properties:
              id: {type: string}
              rule: {type: string}
              harm: {type: string}
              accepted: {type: boolean}
              service: {type: string}
              client: {type: string}
              user: {type: string}
              remedy: {type: string}
              also: *names
              scenario: *object
        gone: *names
        shown_by: {type: object, additionalProperties: {type: string}, description: "The id of each bug's case, by its own."}
