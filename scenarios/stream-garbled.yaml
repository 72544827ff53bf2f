version: 1
description: >-
  After two events, every event of a stream holds broken JSON. A good client doesn't crash, and gets the result
  from the status route.
drill: recovers

faults:
  - {route: stream, after_events: 2, do: garble}
