version: 1
drill: recovers
sessions: {lifetime: 10m}
users:
  - {id: user_ci, email: ci@example.com, password: open sesame, email_verified: false, api_keys: [rfs_ci], selected_graph: kg1a2b3c4d5e6f7a8b}
  - {id: user_key, passkey: true}
graphs:
  - {id: kg1a2b3c4d5e6f7a8b, monthly_credits: 900, roles: {user_ci: admin}, audit: {generate: 20, billed: true}}
runs:
  - {when: {thread_id: close, history: 1, context: {currency: EUR}}, answer: {content: A follow-up.}}
writes:
  - {operation: close-period, when: {body: {period: 2025-11}}, error: {status: 409, detail: Closed.}}
  - {operation: close-period, required: [period], takes: 2s, result: {id: per_1}}
queries:
  - {when: {query: Account, parameters: {year: 2025}}, rows: [{name: Cash, balance: 12}]}
faults:
  - {route: run, nth: 3, outcome: [slow, ceiling]}
  - {route: credits, nth: 2, for_good: true, status: 503}
  - {route: getCreditSummary, skip: 0, times: 1, do: omit, fields: [last_allocation_date]}
timeline:
  - {after: 1h, set_balance: {credits: 0}}
  - {after: 2h, revoke: rfs_ci}
