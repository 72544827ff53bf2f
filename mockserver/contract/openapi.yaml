# The only place that says what a valid request or reply is.
# A branch of `anyOf` marked `x-dialect` is kept for that dialect alone (see document.py).
# `x-read-as` marks a text that the service reads with code of its own (see coercion.py).
openapi: 3.1.0
info:
  title: RoboSystems API (unofficial)
  description: The part of the RoboSystems API that mockserver emulates.
  version: "1"
  license: {name: MIT, identifier: MIT}
servers:
  - {url: "http://localhost:8000", description: "A mock. Its /openapi.json names the address that it was read from."}
security:
  - ApiKey: []
  - Bearer: []

paths:
  /v1/graphs/{graph_id}/operator:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    post:
      operationId: autoSelectOperator
      summary: Start a run with the operator that suits the message
      parameters:
        - $ref: "#/components/parameters/ResponseMode"
      requestBody: &run-body
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/OperatorRequest"}
            example: {message: What was Apple's revenue in Q4 2023?}
      responses: &run-responses
        "200":
          description: The run ended within the wait of `?mode=sync`. If it failed or was cancelled, `error_details` is set.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OperatorResponse"}
          links:
            record:
              operationId: getOperatorRun
              parameters: {graph_id: $request.path.graph_id, operation_id: "$response.body#/operation_id"}
        "202":
          description: The run is queued or still going.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/QueuedOperation"}
          links:
            status:
              operationId: getOperationStatus
              parameters: &this-operation {operation_id: "$response.body#/operation_id"}
            stream: {operationId: streamOperationEvents, parameters: *this-operation}
            cancel: {operationId: cancelOperation, parameters: *this-operation}
        "402":
          description: The balance is below the estimate for this run.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/InsufficientCredits"}
        "413": &error {$ref: "#/components/responses/Error"}
        <<: &refusals
          "400": *error
          "401": *error
          "403": *error
          "404": *error
          "422": {$ref: "#/components/responses/Invalid"}
          "429": {$ref: "#/components/responses/RateLimited"}
          "500": *error
    get:
      operationId: listOperators
      summary: List the operators
      parameters:
        - {name: capability, in: query, schema: {type: string}}
      responses:
        "200":
          description: The operators, by type.
          content:
            application/json:
              schema:
                type: object
                required: [operators, total]
                additionalProperties: false
                properties:
                  operators: {type: object, additionalProperties: {$ref: "#/components/schemas/Operator"}}
                  total: {type: integer, minimum: 0}
        <<: *refusals

  /v1/graphs/{graph_id}/operator/{operator_type}:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    post:
      operationId: executeSpecificOperator
      summary: Start a run with the named operator
      parameters:
        - {name: operator_type, in: path, required: true, schema: {type: string}, example: analyst}
        - $ref: "#/components/parameters/ResponseMode"
      requestBody: *run-body
      responses: *run-responses
    get:
      operationId: getOperatorMetadata
      summary: Describe one operator
      parameters:
        - name: operator_type
          in: path
          required: true
          schema: {type: string, pattern: "^[a-zA-Z][a-zA-Z0-9_]{2,32}$"}
          example: analyst
      responses:
        "200":
          description: The operator.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Operator"}
        <<: *refusals

  /v1/operations/{operation_id}/stream:
    parameters:
      - $ref: "#/components/parameters/OperationId"
    get:
      operationId: streamOperationEvents
      summary: Follow a run as server-sent events
      security:
        - ApiKey: []
        - Bearer: []
        - StreamToken: []
      parameters:
        - name: from_sequence
          in: query
          description: Replay from this event, inclusive. 0 replays a settled run whole and an unfinished one not at all.
          schema: {type: integer, minimum: 0, default: 0}
      responses:
        "200":
          description: Text to a client that reads the body whole, and a series of StreamEvent to one that parses it.
          content:
            text/event-stream:
              schema: {anyOf: [{$ref: "#/components/schemas/StreamEvent"}, {type: string}]}
        <<: *refusals

  /v1/operations/{operation_id}/status:
    parameters:
      - $ref: "#/components/parameters/OperationId"
    get:
      operationId: getOperationStatus
      summary: Read a run's state
      responses:
        "200":
          description: The state now.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OperationStatus"}
        <<: *refusals

  /v1/operations/{operation_id}:
    parameters:
      - $ref: "#/components/parameters/OperationId"
    delete:
      operationId: cancelOperation
      summary: Cancel an unfinished run
      responses:
        "200":
          description: The run is cancelled. Its status and stream can still be read.
          content:
            application/json:
              schema:
                type: object
                required: [operation_id, status, message]
                additionalProperties: false
                properties:
                  operation_id: &operation-id {$ref: "#/components/schemas/OperationId"}
                  status: {const: cancelled}
                  message: &text {type: string}
        "409": *error
        <<: *refusals

  /v1/operations/{operation_id}/resume:
    parameters:
      - $ref: "#/components/parameters/OperationId"
    post:
      operationId: resumeOperation
      summary: Answer a run that waits for input
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                input: &object {type: object, additionalProperties: true}
      responses:
        "202":
          description: The run is queued again.
          content:
            application/json:
              schema:
                type: object
                required: [operation_id, status, message, _links]
                additionalProperties: false
                properties:
                  operation_id: *operation-id
                  status: {const: running}
                  message: *text
                  _links: &all-links {$ref: "#/components/schemas/Links", required: [status, cancel]}
        "409": *error
        "413": *error
        <<: *refusals

  /v1/graphs/{graph_id}/audit/mutations:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: listGraphMutations
      summary: Page through the graph's changes, newest first (admins only)
      parameters:
        - {name: surface, in: query, schema: {type: string, enum: &surfaces [api, mcp, operator]}}
        - {name: operation_name, in: query, schema: *text}
        - {name: user_id, in: query, schema: *text}
        - {name: operation_id, in: query, schema: *text}
        - {name: since, in: query, description: Inclusive., schema: &moment {type: string, format: date-time}}
        - {name: until, in: query, description: Exclusive., schema: *moment}
        - &cursor {name: cursor, in: query, description: The last page's `next_cursor`., schema: *text}
        - &page-limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
      responses:
        "200":
          description: One page. `next_cursor` is null on the last.
          content:
            application/json:
              schema:
                type: object
                required: [graph_id, entries]
                additionalProperties: false
                properties:
                  graph_id: *text
                  entries: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/MutationAuditEntry"}}
                  next_cursor: &text-or-null {type: [string, "null"]}
        <<: *refusals

  /v1/graphs/{graph_id}/audit/runs:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: listOperatorRuns
      summary: Page through the finished runs, newest first (an admin sees everyone's)
      parameters:
        - {name: thread_id, in: query, schema: *text}
        - &by-user {name: user_id, in: query, schema: *text}
        - {name: operator_type, in: query, schema: *text}
        - {name: status, in: query, schema: &recorded-status {$ref: "#/components/schemas/RecordedStatus"}}
        - {name: since, in: query, description: "Inclusive, on `started_at`.", schema: *moment}
        - {name: until, in: query, description: "Exclusive, on `started_at`.", schema: *moment}
        - *cursor
        - *page-limit
      responses:
        "200":
          description: One page. `next_cursor` is null on the last.
          content:
            application/json:
              schema:
                type: object
                required: [graph_id, runs]
                additionalProperties: false
                properties:
                  graph_id: *text
                  runs: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/OperatorRunSummary"}}
                  next_cursor: *text-or-null
        <<: *refusals

  /v1/graphs/{graph_id}/audit/runs/{operation_id}:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: getOperatorRun
      summary: Read a finished run, with its transcript
      parameters:
        - {name: operation_id, in: path, required: true, schema: *text, example: op_01KF0K9A000000000000000002}
      responses:
        "200":
          description: The run's record, which outlives the operation's hour.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OperatorRun"}
        <<: *refusals

  /v1/graphs/{graph_id}/audit/threads:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: listOperatorThreads
      summary: Page through the threads, the latest first
      parameters: [*by-user, *cursor, *page-limit]
      responses:
        "200":
          description: One page. `next_cursor` is null on the last.
          content:
            application/json:
              schema:
                type: object
                required: [graph_id, threads]
                additionalProperties: false
                properties:
                  graph_id: *text
                  threads: {type: array, maxItems: 200, items: {$ref: "#/components/schemas/OperatorThread"}}
                  next_cursor: *text-or-null
        <<: *refusals

  /extensions/roboledger/{graph_id}/operations/create-agent:
    parameters: &write-parameters
      - $ref: "#/components/parameters/GraphId"
      - $ref: "#/components/parameters/IdempotencyKey"
    post:
      operationId: createAgent
      summary: Add a customer, vendor or other counterparty
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CreateAgentRequest"}
            example: {agent_type: vendor, name: Example Supplies}
      responses:
        "200": &done
          description: The write is done, or was done before under this `Idempotency-Key`.
          content: &envelope
            application/json:
              schema: {$ref: "#/components/schemas/OperationEnvelope"}
        <<: &write-refusals
          "409": *error
          "413": *error
          <<: *refusals

  /extensions/roboledger/{graph_id}/operations/auto-map-elements:
    parameters: *write-parameters
    post:
      operationId: autoMapElements
      summary: Start a run of the mapping operator
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [mapping_id], properties: {mapping_id: *text}}
            example: {mapping_id: map_1}
      responses:
        "202": &queued
          description: The work is queued. `operationId` works on the operation routes.
          content: *envelope
        <<: *write-refusals

  /v1/graphs/{graph_id}/operations/remember:
    parameters: *write-parameters
    post:
      operationId: remember
      summary: Store a note in the graph's memory
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RememberRequest"}
            example: {text: Example Supplies is paid within 30 days}
      responses:
        "200": *done
        <<: *write-refusals

  /extensions/{extension}/{graph_id}/operations/{operation_name}:
    parameters: *write-parameters
    post:
      operationId: executeExtensionOperation
      summary: Call another write operation of an extension
      description: &only-declared The mock serves the operations that its scenario declares under `writes`.
      x-open-ended: true
      parameters:
        - {name: extension, in: path, required: true, schema: *text, example: roboledger}
        - &operation-name {name: operation_name, in: path, required: true, schema: *text, example: close-period}
      requestBody: &any-body
        content:
          application/json:
            schema: *object
      responses: &any-write
        "200": *done
        "202": *queued
        <<: *write-refusals

  /v1/graphs/{graph_id}/operations/{operation_name}:
    parameters: *write-parameters
    post:
      operationId: executeGraphOperation
      summary: Call another write operation of a graph
      description: *only-declared
      x-open-ended: true
      parameters: [*operation-name]
      requestBody: *any-body
      responses: *any-write

  /v1/graphs/{graph_id}/query/cypher:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    post:
      operationId: executeCypher
      summary: Run a Cypher query
      description: The mock runs no Cypher. Its rows are scripted or made up, and it always answers in plain JSON.
      parameters:
        - {name: mode, in: query, schema: {type: string, enum: [auto, sync, async, stream]}}
        - {name: chunk_size, in: query, schema: {type: integer, minimum: 10, maximum: 10000}}
        - {name: test_mode, in: query, schema: {type: boolean, default: false}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [query]
              additionalProperties: false
              properties:
                query: {type: string, minLength: 1, maxLength: 50000, x-read-as: query}
                parameters: &object-or-null {type: [object, "null"], additionalProperties: true}
                timeout: {type: [integer, "null"], minimum: 1, maximum: 300, default: 60}
            example: {query: "MATCH (e:Entity) RETURN e.name AS name LIMIT 3"}
      responses:
        "200":
          description: The rows. The service may send them as NDJSON or as events instead.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/QueryResult"}
            application/x-ndjson:
              schema: *text
            text/event-stream:
              schema: *text
        "202":
          description: The query is queued.
          content:
            application/json:
              schema: {type: object, required: [status, operation_id], properties: {status: *text, operation_id: *text}}
        "408":
          description: The query took longer than its `timeout`.
          content:
            application/json:
              schema:
                type: object
                required: [error]
                properties: {error: *text, timeout_seconds: &number {type: number}, elapsed_seconds: *number}
        "503": *error
        <<: *write-refusals

  /v1/graphs/{graph_id}/members:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: listGraphMembers
      summary: List who has a role on the graph (admins only)
      responses:
        "200":
          description: All the members.
          content:
            application/json:
              schema:
                type: object
                required: [members, total, graph_id]
                additionalProperties: false
                properties:
                  members: {type: array, items: &member {$ref: "#/components/schemas/GraphMember"}}
                  total: &count {type: integer, minimum: 0}
                  graph_id: *text
        <<: *refusals
    post:
      operationId: addGraphMember
      summary: Give a user a role on the graph
      security: &bearer-only
        - Bearer: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [user_id]
              properties:
                user_id: *text
                role: &role {$ref: "#/components/schemas/GraphRole"}
            example: {user_id: user_outsider, role: viewer}
      responses:
        "201":
          description: The new member. The role is `member` unless another was asked for.
          content: &member-content
            application/json:
              schema: *member
        <<: *write-refusals

  /v1/graphs/{graph_id}/members/{user_id}:
    parameters:
      - $ref: "#/components/parameters/GraphId"
      - {name: user_id, in: path, required: true, schema: *text, example: user_viewer}
    put:
      operationId: updateGraphMemberRole
      summary: Change a member's role
      security: *bearer-only
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [role], properties: {role: *role}}
      responses:
        "200": {description: The member as changed., content: *member-content}
        "413": *error
        <<: *refusals
    delete:
      operationId: removeGraphMember
      summary: Take a member's role away
      responses:
        "204": {description: The user has no access any more.}
        <<: *refusals

  /v1/graphs/{graph_id}/limits:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: getGraphLimits
      summary: Read the limits of the graph's tier
      responses:
        "200":
          description: The limits.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GraphLimits"}
        <<: *refusals

  /v1/graphs/{graph_id}/usage:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: getGraphUsage
      summary: Read what the graph has used in a period
      parameters:
        - name: time_range
          in: query
          schema: {type: string, pattern: "^(24h|7d|30d|current_month|last_month)$", default: 30d}
        - {name: include_storage, in: query, schema: {type: boolean, default: true}}
        - {name: include_credits, in: query, schema: {type: boolean, default: true}}
        - {name: include_performance, in: query, schema: {type: boolean, default: false}}
        - {name: include_events, in: query, schema: {type: boolean, default: false}}
      responses:
        "200":
          description: The usage.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GraphUsage"}
        <<: *refusals

  /v1/graphs/{graph_id}/credits:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: getCreditSummary
      summary: Read the credit balance
      responses:
        "200":
          description: The balance and its use.
          content:
            application/json:
              schema:
                type: object
                required:
                  [graph_id, graph_tier, current_balance, monthly_allocation, consumed_this_month, transaction_count,
                   usage_percentage]
                additionalProperties: false
                properties:
                  graph_id: *text
                  graph_tier: *text
                  current_balance: *number
                  monthly_allocation: *number
                  consumed_this_month: *number
                  transaction_count: *count
                  usage_percentage: *number
                  last_allocation_date: *text-or-null
        <<: *refusals

  /v1/graphs/{graph_id}/credits/transactions:
    parameters:
      - $ref: "#/components/parameters/GraphId"
    get:
      operationId: listCreditTransactions
      summary: List credit transactions, newest first
      parameters:
        - {name: transaction_type, in: query, schema: *text}
        - {name: operation_type, in: query, schema: *text}
        - name: start_date
          in: query
          schema: &day-or-moment {type: string, anyOf: [{format: date}, {format: date-time}], x-read-as: iso-date}
        - {name: end_date, in: query, schema: *day-or-moment}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200":
          description: A row for each model call, and for each other change of the balance.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Transactions"}
        <<: *refusals

  /v1/graphs:
    get:
      operationId: getGraphs
      summary: List the caller's graphs
      responses:
        "200":
          description: The graphs on which the caller has a role.
          content:
            application/json:
              schema:
                type: object
                required: [graphs]
                additionalProperties: false
                properties:
                  graphs: {type: array, items: {$ref: "#/components/schemas/Graph"}}
                  selectedGraphId: *text-or-null
        <<: *refusals

  /v1/user/selected-graph:
    put:
      operationId: setSelectedGraph
      summary: Choose the graph that `GET /v1/graphs` marks as selected
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [graph_id], properties: {graph_id: *text}}
            example: {graph_id: kg1a2b3c4d5e6f7a8b}
      responses:
        "200":
          description: The graph is selected.
          content:
            application/json:
              schema:
                type: object
                required: [message]
                additionalProperties: false
                properties: {success: &flag {type: boolean}, message: *text, data: *object-or-null}
        "413": *error
        <<: *refusals

  /v1/auth/login:
    post:
      operationId: loginUser
      summary: Sign in with an email address and a password
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [email, password]
              properties:
                email: {type: string, format: email}
                password: {type: string, minLength: 8}
            example: {email: user_admin@example.com, password: any-password}
      responses:
        "200":
          description: A session; or, with a null `token`, a demand for a second factor.
          content: &session
            application/json:
              schema: {$ref: "#/components/schemas/AuthResponse"}
        "413": *error
        <<: *refusals

  /v1/auth/refresh:
    post:
      operationId: refreshAuthSession
      summary: Trade a token for a new one
      description: The old token works for five more seconds. One that expired up to five minutes ago is still taken.
      security: *bearer-only
      responses:
        "200": {description: The new session., content: *session}
        <<: *refusals

  /v1/auth/logout:
    post:
      operationId: logoutUser
      summary: Revoke the token that the request carries, if any
      security:
        - {}
        - Bearer: []
      responses:
        "200":
          description: Always the answer.
          content:
            application/json:
              schema: {type: object, required: [message], properties: {message: *text}}
        <<: *refusals

  /v1/auth/me:
    get:
      operationId: getCurrentAuthUser
      summary: Read who the caller is
      security: *bearer-only
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema: &user {$ref: "#/components/schemas/User"}
        <<: *refusals

  /v1/status:
    get:
      operationId: getServiceStatus
      summary: Read the service's health
      security: []
      responses:
        "200":
          description: The service is up.
          content:
            application/json:
              schema:
                type: object
                required: [status, timestamp]
                additionalProperties: false
                properties:
                  status: *text
                  timestamp: *text
                  details: *object-or-null
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": *error

components:
  securitySchemes:
    ApiKey: {type: apiKey, in: header, name: X-API-Key}
    Bearer: {type: http, scheme: bearer}
    StreamToken: {type: apiKey, in: query, name: token, description: "A bearer token, never an API key."}

  parameters:
    GraphId:
      name: graph_id
      in: path
      required: true
      schema:
        type: string
        pattern: "^(kg[a-f0-9]{16,}(?:_[a-zA-Z0-9]{1,20})?|sec(?:_[a-zA-Z0-9]{1,20})?|library)$"
      example: kg1a2b3c4d5e6f7a8b
    OperationId:
      name: operation_id
      in: path
      required: true
      example: op_01KF0K9A000000000000000001
      schema: &operation-id-schema
        type: string
        pattern: "^(op_[0-9A-Z]{26}|[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})$"
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: Makes a retry safe. For 24 hours, the same key and body give the first reply again.
      schema: *text
    ResponseMode:
      name: mode
      in: query
      description: "`sync` waits up to 50 seconds for the answer. The others answer 202 at once."
      schema: {type: string, enum: [auto, sync, async, stream]}

  responses:
    Error:
      description: The request was refused or failed.
      content: &error-content
        application/json:
          schema: {$ref: "#/components/schemas/Error"}
    RateLimited:
      description: Too many requests.
      headers:
        Retry-After: {required: true, schema: {type: integer, minimum: 0}}
      content: *error-content
    Invalid:
      description: A parameter or the body breaks this document.
      content:
        application/json:
          schema:
            type: object
            required: [detail]
            additionalProperties: false
            properties:
              code: *text
              request_id: *text
              detail:
                anyOf:
                  - x-dialect: reference
                    type: array
                    items:
                      type: object
                      required: [loc, msg, type]
                      properties:
                        loc: {type: array, items: {type: [string, integer]}}
                        msg: *text
                        type: *text
                  - {x-dialect: service, type: string}

  schemas:
    OperationId: *operation-id-schema

    Error:
      type: object
      required: [detail]
      additionalProperties: false
      properties:
        detail: {anyOf: [*text, *object]}
        code: *text-or-null
        request_id: *text-or-null
        timestamp: *text-or-null

    InsufficientCredits:
      type: object
      required: [detail]
      additionalProperties: false
      properties:
        request_id: *text
        detail:
          type: object
          required: [code, message, required_credits, available_credits]
          properties:
            code: {const: INSUFFICIENT_CREDITS}
            message: *text
            required_credits: *number
            available_credits: *number

    OperatorRequest:
      type: object
      required: [message]
      properties:
        message: {type: string, minLength: 1, maxLength: 100000}
        history:
          type: array
          maxItems: 100
          items:
            type: object
            required: [role, content]
            properties:
              role: *text
              content: {type: string, maxLength: 100000}
              timestamp: {anyOf: [*moment, {type: "null"}]}
        context:
          type: [object, "null"]
          additionalProperties: true
          description: Free form. Its `max_credits` and `enable_rag` count as the body's own do.
        mode: &mode-or-null {enum: [quick, standard, extended, streaming, null]}
        operator_type: *text-or-null
        thread_id:
          type: [string, "null"]
          maxLength: 64
          pattern: "^[A-Za-z0-9_-]+$"
          description: The client makes it up. Without a `history`, the thread's last three answers are the history.
        selection_criteria:
          type: [object, "null"]
          properties:
            min_confidence: {type: number, default: 0.3}
            required_capabilities: &texts {type: array, items: *text}
            preferred_mode: *mode-or-null
            max_response_time: {type: number, default: 60}
            excluded_operators: *texts
        force_extended_analysis: {type: boolean, default: false}
        enable_rag: {type: boolean, default: true}
        stream: {type: boolean, default: false, description: Has no effect.}
        max_credits:
          type: [number, "null"]
          exclusiveMinimum: 0
          maximum: 100000
          description: No tool step starts once the run has spent this much. The wrap-up call is billed on top.

    OperatorResponse:
      type: object
      required: [content, operator_used, mode_used]
      additionalProperties: false
      properties:
        content: *text
        operator_used: *text
        mode_used: &mode {enum: [quick, standard, extended, streaming]}
        metadata: &metadata {anyOf: [{$ref: "#/components/schemas/RunMetadata"}, {type: "null"}]}
        tokens_used: &tokens {$ref: "#/components/schemas/TokensUsed"}
        confidence_score: &confidence {type: [number, "null"], minimum: 0, maximum: 1}
        operation_id: *text-or-null
        is_partial: *flag
        error_details: *object-or-null
        execution_time: &number-or-null {type: [number, "null"]}
        timestamp:
          anyOf:
            - {x-dialect: reference, type: string, format: date-time}
            - {x-dialect: service, type: string, pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}(\.[0-9]+)?$'}

    RunMetadata:
      type: object
      description: Each operator adds keys of its own. A mapping run has none of the three flags.
      additionalProperties: true
      properties:
        hit_credit_ceiling: *flag
        hit_step_limit: *flag
        cancelled: *flag
        credits_consumed: *number
        call_count: *count

    TokensUsed:
      type: [object, "null"]
      additionalProperties: *count
      anyOf:
        - {x-dialect: reference, required: [prompt_tokens, completion_tokens, total_tokens]}
        - {x-dialect: service, required: [input, output, cache_read, cache_write]}

    RunResult:
      type: object
      description: >-
        An operator's result, with its own metadata keys repeated beside these. The operation routes serve other kinds
        of operation too, whose results have none of them.
      additionalProperties: true
      dependentRequired:
        operator_used: [content, mode_used, metadata]
        mode_used: [operator_used]
      properties:
        content: *text
        operator_used: *text
        mode_used: *mode
        metadata: *metadata
        tokens_used: *tokens
        confidence_score: *confidence
        execution_time: *number-or-null
        tools_called: *texts
        total_credits_consumed: *number
        total_tokens: *tokens

    Links:
      type: object
      required: [stream]
      additionalProperties: false
      properties: {stream: *text, status: *text, cancel: *text, resume: *text}

    QueuedOperation:
      type: object
      required: [operation_id, status, operation_type, graph_id, _links]
      additionalProperties: false
      properties:
        operation_id: *operation-id
        status: {const: pending}
        operation_type: *text
        created_at: *moment
        graph_id: *text
        _links: *all-links
        message: *text
        deduplicated: {type: boolean, description: Present and true if the same request came within 30 seconds.}

    OperationStatus:
      type: object
      required: [operation_id, operation_type, status, created_at, updated_at, graph_id, _links, message]
      additionalProperties: false
      properties:
        operation_id: *operation-id
        operation_type: *text
        status: &status {enum: [pending, running, awaiting_input, completed, failed, cancelled]}
        created_at: *moment
        updated_at: *moment
        graph_id: *text-or-null
        _links: {$ref: "#/components/schemas/Links"}
        message: *text
        queue_position: {type: [integer, "null"], minimum: 1}
        queue_depth: *count
        input_request: &input-request
          type: object
          required: [prompt]
          properties: {prompt: *text, details: *object-or-null, requested_at: *moment}
        result: &result {$ref: "#/components/schemas/RunResult"}
        error: *text
        writes:
          type: array
          items:
            type: object
            required: [operation]
            additionalProperties: true
            properties: {operation: *text, id: *text-or-null, name: {}}

    StoredEvent:
      type: object
      required: [operation_id, timestamp, sequence_number]
      properties:
        operation_id: *operation-id
        timestamp: *moment
        sequence_number: {type: integer, minimum: 1}

    StreamEvent:
      type: object
      required: [event, data]
      properties:
        event:
          enum:
            [connected, operation_started, operation_progress, operation_completed, operation_error,
             operation_cancelled, operation_awaiting_input, operation_resumed, keepalive, stream_end, error]
        data: *text
      allOf:
        - if: {properties: {event: {const: connected}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema:
                  type: object
                  required: [operation_id, connection_id, from_sequence]
                  properties: {operation_id: *operation-id, connection_id: *text, from_sequence: *count}
        - if: {properties: {event: {enum: [operation_started, operation_progress]}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema:
                  $ref: &stored "#/components/schemas/StoredEvent"
                  required: [message]
                  properties:
                    message: *text
                    progress_percent: {type: [number, "null"], minimum: 0, maximum: 100}
        - if: {properties: {event: {const: operation_completed}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema:
                  $ref: *stored
                  required: [result]
                  properties: {message: *text, result: *result}
        - if: {properties: {event: {const: operation_error}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema:
                  $ref: *stored
                  required: [error]
                  properties: {error: *text, error_details: *object-or-null}
        - if: {properties: {event: {const: operation_cancelled}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema: {$ref: *stored, required: [reason], properties: {reason: *text}}
        - if: {properties: {event: {const: operation_awaiting_input}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema:
                  $ref: *stored
                  required: [message, input_request]
                  properties: {message: *text, details: *object-or-null, input_request: *input-request}
        - if: {properties: {event: {const: operation_resumed}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema: {$ref: *stored, required: [message], properties: {message: *text, input: *object-or-null}}
        - if: {properties: {event: {const: keepalive}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema: {type: object, required: [timestamp], properties: {timestamp: *text}}
        - if: {properties: {event: {const: stream_end}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema:
                  type: object
                  required: [status, operation_id]
                  properties: {status: *status, operation_id: *operation-id, message: *text}
        - if: {properties: {event: {const: error}}}
          then:
            properties:
              data:
                contentMediaType: application/json
                contentSchema: {type: object, required: [error], properties: {error: *text}}

    Operator:
      type: object
      required: [name, description, version, capabilities, supported_modes, requires_credits]
      additionalProperties: false
      properties:
        name: *text
        description: *text
        version: *text
        capabilities: *texts
        supported_modes: {type: array, items: *mode}
        requires_credits: *flag
        graph_scope: *object-or-null
        author: *text-or-null
        tags: *texts

    MutationAuditEntry:
      type: object
      required: [id, occurred_at, surface, operation_name, status, duration_ms]
      additionalProperties: false
      properties:
        id: *text
        occurred_at: *moment
        surface: {enum: *surfaces}
        operation_name: *text
        status:
          anyOf:
            - {x-dialect: reference, enum: [completed, failed]}
            - {x-dialect: service, enum: [completed, failed, pending]}
        error_code: *text-or-null
        duration_ms: *number
        user_id: *text-or-null
        auth_method: *text-or-null
        api_key_prefix: *text-or-null
        request_id: *text-or-null
        operation_id: *text-or-null
        operator_type: *text-or-null
        arguments_fingerprint: *text-or-null
        object_ids: {type: array, maxItems: 20, items: *text}

    Transactions:
      type: object
      required: [transactions, summary, total_count, filtered_count, date_range]
      additionalProperties: false
      properties:
        transactions:
          type: array
          items:
            type: object
            required: [id, type, amount, description, metadata, created_at]
            additionalProperties: false
            properties:
              id: *text
              type: {enum: [allocation, consumption, bonus, refund, expiration]}
              amount: *number
              description: *text
              metadata: *object
              created_at: *text
              operation_id: *text-or-null
              idempotency_key: *text-or-null
              request_id: *text-or-null
              user_id: *text-or-null
        summary:
          type: object
          additionalProperties:
            type: object
            required: [operation_type, total_amount, transaction_count, average_amount]
            additionalProperties: false
            properties:
              operation_type: *text
              total_amount: *number
              transaction_count: *count
              average_amount: *number
              first_transaction: *text-or-null
              last_transaction: *text-or-null
        total_count: *count
        filtered_count: *count
        date_range: {type: object, additionalProperties: *text}

    Graph:
      type: object
      required: [graphId, graphName, role, isSelected, createdAt]
      properties:
        graphId: *text
        graphName: *text
        role: *text
        isSelected: *flag
        createdAt: *text
        isRepository: *flag
        schemaExtensions: *texts

    User:
      type: object
      required: [id, email]
      additionalProperties: true
      properties: {id: *text, email: *text, name: *text-or-null, email_verified: *flag}

    AuthResponse:
      type: object
      required: [user, message]
      additionalProperties: false
      properties:
        user: *user
        org: *object-or-null
        message: *text
        status: {enum: [authenticated, mfa_required, mfa_enrollment_required]}
        token: *text-or-null
        mfa_token: *text-or-null
        expires_in: &integer-or-null {type: [integer, "null"]}
        refresh_threshold: *integer-or-null

    RecordedStatus: {type: string, enum: [completed, failed, cancelled]}

    OperatorRunSummary:
      type: object
      required: &summary-keys
        [operation_id, user_id, operator_type, mode, status, question, credits_consumed, call_count, write_count,
         tools_called, started_at, finished_at, duration_ms]
      additionalProperties: false
      properties: &summary-fields
        operation_id: *text
        user_id: *text
        thread_id: *text-or-null
        operator_type: *text
        mode: *text
        status: *recorded-status
        question: *text
        answer: *text-or-null
        error: *text-or-null
        credits_consumed: *number
        call_count: *count
        write_count: *count
        tools_called: *texts
        started_at: *moment
        finished_at: *moment
        duration_ms: *number

    OperatorRun:
      type: object
      required: *summary-keys
      additionalProperties: true
      properties:
        <<: *summary-fields
        history: {type: array, items: {type: object, required: [role, content], properties: {role: *text, content: *text}}}
        result: *object
        transcript: {type: array, items: {$ref: "#/components/schemas/ModelCall"}}

    ModelCall:
      type: object
      additionalProperties: true
      properties:
        call: *count
        model: *text
        continues: *flag
        input: {anyOf: [{type: array, items: *object}, *text]}
        output: {type: array, items: *object}
        stop_reason: *text-or-null
        usage: {type: object, additionalProperties: *count}
        credits: *number-or-null
        billed: *flag
        system_sha256: *text-or-null
        system_chars: *count
        tools: {type: [array, "null"], items: *text}

    OperatorThread:
      type: object
      required: [thread_id, user_id, title, run_count, first_run_at, last_run_at, last_operator_type, last_status]
      additionalProperties: false
      properties:
        thread_id: *text
        user_id: *text
        title: *text
        run_count: *count
        first_run_at: *moment
        last_run_at: *moment
        last_operator_type: *text
        last_status: *recorded-status

    OperationEnvelope:
      type: object
      required: [operation, operationId, status, at]
      additionalProperties: false
      properties:
        operation: *text
        operationId: *text
        status: {enum: [completed, pending, failed]}
        result: {description: "The operation's own result, or null."}
        at: *moment
        createdBy: *text-or-null
        idempotentReplay: *flag

    CreateAgentRequest:
      type: object
      required: [agent_type, name]
      properties:
        agent_type: *text
        name: *text
        legal_name: *text-or-null
        tax_id: *text-or-null
        registration_number: *text-or-null
        duns: *text-or-null
        lei: *text-or-null
        email: *text-or-null
        phone: *text-or-null
        address: *object-or-null
        source: {type: string, default: native}
        external_id: {type: [string, "null"], description: "With `source`, it is unique in the graph."}
        is_active: {type: boolean, default: true}
        is_1099_recipient: {type: boolean, default: false}
        metadata: *object

    RememberRequest:
      type: object
      required: [text]
      properties:
        text: {type: string, minLength: 1, maxLength: 10000}
        source: {type: string, maxLength: 64, default: api}
        memory_type: {type: string, maxLength: 64, default: note}
        tags: {type: [array, "null"], items: *text}
        source_ref: {type: [string, "null"], maxLength: 2048}
        provenance: *object-or-null

    QueryResult:
      type: object
      required: [success, data, columns, row_count]
      properties:
        success: *flag
        data: {type: array, items: *object}
        columns: *texts
        row_count: *count
        execution_time_ms: *number
        graph_id: *text
        timestamp: *text
        mock_notice: {type: string, description: "Only from the mock, with rows that it made up."}

    GraphRole: {type: string, enum: [viewer, member, admin]}

    GraphMember:
      type: object
      required: [user_id, name, email, role, source]
      additionalProperties: false
      properties:
        user_id: *text
        name: *text
        email: *text
        role: *role
        source: {enum: [explicit, org_role]}
        granted_at: {anyOf: [*moment, {type: "null"}]}

    GraphLimits:
      type: object
      required:
        [graph_id, subscription_tier, graph_tier, is_shared_repository, storage, queries, copy_operations, backups,
         rate_limits]
      additionalProperties: false
      properties:
        graph_id: *text
        subscription_tier: *text
        graph_tier: *text
        is_shared_repository: *flag
        storage:
          type: object
          required: [max_storage_gb, approaching_limit]
          properties: {max_storage_gb: *number, current_usage_gb: *number-or-null, approaching_limit: *flag}
        queries:
          type: object
          required: [max_timeout_seconds, chunk_size, max_rows_per_query, concurrent_queries]
          properties:
            {max_timeout_seconds: &integer {type: integer}, chunk_size: *integer, max_rows_per_query: *integer,
             concurrent_queries: *integer}
        copy_operations:
          type: object
          required:
            [max_file_size_gb, timeout_seconds, concurrent_operations, max_files_per_operation, daily_copy_operations,
             supported_formats]
          properties:
            max_file_size_gb: *number
            timeout_seconds: *integer
            concurrent_operations: *integer
            max_files_per_operation: *integer
            daily_copy_operations: *integer
            supported_formats: *texts
        backups:
          type: object
          required: [max_backup_size_gb, backup_retention_days, max_backups_per_day]
          properties: {max_backup_size_gb: *number, backup_retention_days: *integer, max_backups_per_day: *integer}
        rate_limits:
          type: object
          required: [requests_per_minute, requests_per_hour, burst_capacity]
          properties: {requests_per_minute: *integer, requests_per_hour: *integer, burst_capacity: *integer}
        credits:
          type: [object, "null"]
          required: [monthly_ai_credits, current_balance]
          properties: {monthly_ai_credits: *integer, current_balance: *integer}
        documents:
          type: [object, "null"]
          required: [current_count, approaching_limit]
          properties: {current_count: *count, max_documents: *integer-or-null, approaching_limit: *flag}
        subgraphs:
          type: [object, "null"]
          required: [current_count, approaching_limit]
          properties:
            {current_count: *count, max_allowed: *integer-or-null, remaining: *integer-or-null, approaching_limit: *flag}
        content:
          type: [object, "null"]
          required: [max_rows_per_copy, max_single_table_rows, chunk_size_rows]
          properties: {max_rows_per_copy: *integer, max_single_table_rows: *integer, chunk_size_rows: *integer}
        instance: *object-or-null

    GraphUsage:
      type: object
      required: [graph_id, time_range, timestamp]
      additionalProperties: false
      properties:
        graph_id: *text
        time_range: *text
        timestamp: *text
        storage_summary: *object-or-null
        performance_insights: *object-or-null
        recent_events: {type: array, items: *object}
        credit_summary:
          type: [object, "null"]
          required:
            [graph_tier, total_credits_consumed, total_base_cost, operation_breakdown, cached_operations,
             billable_operations, transaction_count]
          properties:
            graph_tier: *text
            total_credits_consumed: *number
            total_base_cost: *number
            operation_breakdown: *object
            cached_operations: *count
            billable_operations: *count
            transaction_count: *count
