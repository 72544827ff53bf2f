version: 1
description: >-
  Two audit entries arrive behind newer ones, each dated 30 seconds back: one after the first page is read, and one a
  minute after the start. A good client that watches the log asks again from a little before the newest entry that it
  has, and drops repeats by id.

graphs:
  - id: "*"
    audit:
      entries:
        - {after: 0s, operation_name: create-event-block}
        - {after_pages: 1, late_by: 30s, operation_name: create-agent}
        - {after: 50s, operation_name: update-journal-entry}
        - {after: 1m, late_by: 30s, operation_name: close-period}
