openapi: 3.1.0
info:
  title: The control API of mockserver
  version: "1"
  description: >-
    Makes, steers and checks sandboxes. A query parameter that is not listed here is refused with a 400. A value or a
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
