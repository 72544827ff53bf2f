version: 1
description: >-
  Every run stops to ask a question. A good client puts it to a person and resumes, or cancels the run if there
  is no one to ask.
drill: gives-up

runs:
  - name: approval
    steps:
      - {tool: read-graph-cypher, takes: 2s}
      - {ask: Include the draft entries?}
      - {tool: build-fact-grid, takes: 2s}
    answer: {content: With your choice applied the trial balance is level.}
