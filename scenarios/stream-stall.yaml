version: 1
description: >-
  Every stream goes silent after two events, keepalives included. A good client has a read timeout, and then
  polls.
drill: recovers

faults:
  - {route: stream, after_events: 2, do: hang}
