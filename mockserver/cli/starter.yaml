# For completion in an editor, run `mockserver schema > scenario.schema.json` and make this the first line:
# # yaml-language-server: $schema=scenario.schema.json
version: 1
description: My scenario.
use: [demo] # its users, graphs and history: see `mockserver show demo`

runs: # the first match wins; any other message gets a seeded run
  - name: profit
    when: {message: profit}
    steps:
      - {tool: read-graph-cypher, takes: 2s, credits: 10}
      - {tool: build-fact-grid, takes: 3s, credits: 10}
    answer:
      content: Profit rose by 12% last quarter.
      partial: Profit rose, but I was stopped before I could work out by how much.
      credits: 4

# faults:
#   - {route: run, times: 2, status: 429, retry_after: 1}
#   - {route: stream, after_events: 2, do: drop}
