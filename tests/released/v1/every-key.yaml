version: 1
description: What happens, and what a good client does.
drill: recovers
use: [demo]
seed: 0
dialect: reference
clock: {start: 2026-01-15T10:30:00Z, speed: instant}
rate_limits: false

users:
  - {id: user_ci, name: CI, email: ci@example.com, api_keys: [rfs_ci], tokens: [ci-login]}
revoked: [rfs_old]
fallback: {user: user_ci, graph: kg00000000000000aa}
anonymous: null

graphs:
  - id: kg00000000000000aa
    name: Books
    tier: ladybug-standard
    extensions: [roboledger]
    credits: 5000
    roles: {user_ci: admin}
    audit:
      generate: 100
      entries:
        - {occurred_at: 2026-01-14T09:00:00Z, surface: mcp, operation_name: create-agent}

runs:
  - name: revenue
    when: {message: revenue, operator: analyst, graph: kg00000000000000aa, mode: standard, user: user_ci}
    times: 1
    operator: author
    max_credits: 25
    queued: 200ms
    steps:
      - {tool: read-graph-cypher, takes: 2s, credits: 5, repeat: 2}
      - {write: create-agent, objects: [agt_1], arguments: {name: Acme}, tokens: {input: 2000, output: 300}}
      - {write: remember, error: CONFLICT}
      - {ask: Post these entries?}
      - {hold: review}
      - {fail: The graph is unavailable}
    answer: {content: Revenue rose., partial: I read two quarters., takes: 1s, credits: 4, confidence: 0.9, metadata: {}}

  - name: replayed
    when: {message: {equals: Replay this}}
    operation_id: op_01KF0H9Z000000000000000000
    steps:
      - write: create-agent
        tokens: {input: 10, output: 20, cache_read: 30, cache_write: 40}
        entry:
          id: oma_stored
          occurred_at: 2026-01-15T10:30:01Z
          surface: operator
          operation_name: create-agent
          status: completed
          error_code: null
          duration_ms: 12.5
          user_id: user_ci
          auth_method: null
          api_key_prefix: null
          request_id: null
          operation_id: op_01KF0H9Z000000000000000000
          operator_type: author
          arguments_fingerprint: abc
          object_ids: [agt_2]
    answer: {content: Replayed., tokens: {input: 100, output: 50}, metadata: {rows: [{a: 1}]}}
  - when: {message: {regex: '(?i)cash\b'}}
    max_credits: 8
    steps: [{tool: build-fact-grid, repeat: 3}]
    answer: {content: All of it., partial: Some of it.}
faults:
  - {route: run, skip: 1, times: 2, rate: 0.5, status: 429, retry_after: 1, delay: 50ms}
  - {route: stream, after_events: 2, do: drop}

stubs:
  - {method: GET, path: "/v1/orgs/{id}", status: 200, json: {name: Acme}}
