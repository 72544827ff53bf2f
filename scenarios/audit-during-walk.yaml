version: 1
description: >-
  New audit entries arrive after each of the first three pages. A good client follows next_cursor, and so neither
  repeats nor skips an older entry.
drill: recovers

graphs:
  - id: "*"
    audit:
      entries:
        - {after_pages: 1, operation_name: create-event-block, repeat: 3}
        - {after_pages: 2, operation_name: update-journal-entry, repeat: 3}
        - {after_pages: 3, operation_name: close-period}
