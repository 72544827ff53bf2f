version: 1
description: >-
  A bulk import left 450 audit entries in one instant, so pages of any size end among them. A good client pages with
  next_cursor, and not by time.
drill: recovers

graphs:
  - id: "*"
    audit:
      entries:
        - {surface: api, operation_name: create-event-block, repeat: 450}
