version: 1
description: >-
  Every run needs more steps than its mode allows, and wraps up early. A good client reads
  metadata.hit_step_limit and marks the answer as partial.
drill: recovers

runs:
  - name: endless-search
    steps:
      - {tool: search-documents, takes: 1s, credits: 5, repeat: 30}
    answer:
      partial: I searched as far as this mode allows, and have only part of the picture.
      credits: 4
