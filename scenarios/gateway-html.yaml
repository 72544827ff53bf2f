version: 1
description: >-
  The first request gets a gateway's 502 page. A good client doesn't take every body for JSON, and tries again.
drill: recovers

faults:
  - {route: any, times: 1, do: html}
