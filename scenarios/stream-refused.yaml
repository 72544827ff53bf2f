version: 1
description: >-
  Every stream is refused with a 429, while status works. A good client polls instead.
drill: recovers

faults:
  - {route: stream, status: 429}
