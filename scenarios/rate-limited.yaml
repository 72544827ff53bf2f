version: 1
description: >-
  The first two attempts to start a run get a 429. A good client waits for Retry-After and tries again.
drill: recovers

faults:
  - {route: run, times: 2, status: 429, retry_after: 1}
