version: 1
description: >-
  Every stream is cut after two events, and the run goes on. A good client gets the result from the status route.
drill: recovers

faults:
  - {route: stream, after_events: 2, do: drop}
