version: 1
description: >-
  The first run starts and is billed, but the reply never comes. A good client has a timeout, and doesn't post the
  question again after it.
drill: gives-up

faults:
  - {route: run, times: 1, do: hold_reply}
