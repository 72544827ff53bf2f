version: 1
description: >-
  Every run would cost 54 credits and meets a ceiling of 25, unless the request brings its own. A good client
  reads metadata.hit_credit_ceiling and marks the answer as partial.
drill: recovers

runs:
  - name: ceiling
    max_credits: 25
    steps:
      - {tool: read-graph-cypher, takes: 2s, credits: 10, repeat: 5}
    answer:
      content: Revenue rose in each of the five quarters, from $1.2 million to $1.9 million.
      partial: Revenue rose in the quarters that I read, but I was stopped before I could compare them all.
      takes: 1s
      credits: 4
