# The only place that says what a valid request or reply is.
# A branch of `anyOf` marked `x-dialect` is kept for that dialect alone (see document.py).
openapi: 3.1.0
info:
  title: RoboSystems operators and mutation audit (unofficial)
  description: The part of the RoboSystems API that mockserver emulates.
  version: "1"
  license: {name: MIT, identifier: MIT}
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
          description: The schema describes each event.
          content:
            text/event-stream:
              schema: {$ref: "#/components/schemas/StreamEvent"}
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
                input: {type: object}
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
        - {name: cursor, in: query, description: The last page's `next_cursor`., schema: *text}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 200, default: 50}}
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
                  current_balance: &number {type: number}
                  monthly_allocation: *number
                  consumed_this_month: *number
                  transaction_count: &count {type: integer, minimum: 0}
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
          schema: &day-or-moment {type: string, anyOf: [{format: date}, {format: date-time}]}
        - {name: end_date, in: query, schema: *day-or-moment}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
      responses:
        "200":
          description: One row for each model call.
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

  /v1/auth/me:
    get:
      operationId: getCurrentAuthUser
      summary: Read who the caller is
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema:
                type: object
                required: [id, email]
                properties: {id: *text, email: *text, name: *text-or-null}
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
                  details: &object-or-null {type: [object, "null"]}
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
      schema: &operation-id-schema
        type: string
        pattern: "^(op_[0-9A-Z]{26}|[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12})$"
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
        detail: {type: [string, object]}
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
        context: {type: [object, "null"], description: Free form. Its `max_credits` counts as a ceiling too.}
        mode: &mode-or-null {enum: [quick, standard, extended, streaming, null]}
        operator_type: *text-or-null
        thread_id: *text-or-null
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
        metadata: &metadata
          type: [object, "null"]
          properties:
            hit_credit_ceiling: &flag {type: boolean}
            hit_step_limit: *flag
            cancelled: *flag
            credits_consumed: *number
            call_count: *count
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
        deduplicated: {const: true}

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
        writes: {type: array, items: {type: object, required: [operation]}}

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
              metadata: {type: object}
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
