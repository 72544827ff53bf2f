version: 1
description: >-
  Every run fails after one step; a sync call still answers 200. A good client looks at error_details, and
  doesn't show the error as an answer.
drill: gives-up

runs:
  - name: failure
    steps:
      - {tool: read-graph-cypher, takes: 2s}
      - {fail: The graph is unavailable}
