version: 1
description: >-
  No graph has any history. A good client shows an empty state, and stops at next_cursor: null.
drill: recovers

graphs:
  - id: "*"
    audit: {generate: 0, entries: []}
