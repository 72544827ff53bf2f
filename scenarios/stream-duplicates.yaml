version: 1
description: >-
  Every event after the first arrives twice. A good client drops an event whose sequence_number it has seen.
drill: recovers

faults:
  - {route: stream, after_events: 1, do: duplicate}
