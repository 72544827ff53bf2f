version: 1
description: >-
  The first run starts and is billed, but the connection is cut before the reply. A good client says that the
  outcome is unknown, and doesn't pay twice.
drill: gives-up

faults:
  - {route: run, times: 1, do: lose_reply}
