version: 1
description: >-
  The first run starts and is billed, but the reply is a gateway's 504 page. A good client says that the outcome is
  unknown, and doesn't retry a 504 as it would a 502.
drill: gives-up

faults:
  - {route: run, times: 1, do: gateway_timeout}
