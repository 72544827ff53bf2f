version: 1
description: Stubs, some for routes that version 1 did not emulate.
stubs:
  - {path: "/v1/orgs/{id}", json: {name: Acme}}
  - {method: POST, path: /v1/auth/login, json: {token: stubbed, user: {id: user_admin}}}
  - {path: "/v1/graphs/{g}/members", json: {members: [], total: 0}}
  - {path: "/v1/graphs/{g}/audit/runs", status: 503, json: {detail: Down}}
  - {method: POST, path: "/v1/graphs/{g}/query/cypher", json: {data: [{n: 1}]}}
  - {method: DELETE, path: /v1/orgs/x, status: 204}
  - {path: "/v1/graphs/{g}/{anything}", json: {wildcard: true}}
