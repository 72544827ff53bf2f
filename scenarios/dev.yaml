version: 1
description: >-
  For building a web app: the wall clock, real speed, no login needed, and the routes that the console calls as it
  starts.

clock: {start: now, speed: 1}
anonymous: user_admin

graphs:
  - {id: "*", audit: {billed: true}}

stubs:
  - path: /v1/orgs
    json:
      total: 1
      orgs:
        - id: org_demo
          name: Demo Company
          org_type: team
          role: owner
          member_count: 3
          graph_count: 2
          created_at: 2026-01-01T00:00:00Z
          joined_at: 2026-01-01T00:00:00Z
  - path: /v1/offering
    json:
      billing_enabled: false
      graph_subscriptions: {description: Graph plans, pricing_model: per_graph, tiers: [], notes: []}
      repository_subscriptions: {description: Shared data, pricing_model: per_repository, repositories: [], notes: []}
      operation_costs: {description: AI usage, ai_operations: {}, token_pricing: {}, included_operations: [], notes: []}
      summary: {total_graph_tiers: 0, total_repositories: 0, enabled_repositories: 0, coming_soon_repositories: 0}
