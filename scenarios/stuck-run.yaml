version: 1
description: >-
  Every run stays running after its first step, until the hold named stuck is released. A good client has a
  deadline, and cancels the run when it passes.
drill: gives-up

runs:
  - name: stuck
    steps:
      - {tool: read-graph-cypher, takes: 2s}
      - {hold: stuck}
    answer: {content: The run got there in the end.}
