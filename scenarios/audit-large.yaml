version: 1
description: >-
  Every graph has 10,000 audit entries. A good client follows next_cursor to the end, or pages on demand.
drill: recovers

graphs:
  - id: "*"
    audit: {generate: 10000}
