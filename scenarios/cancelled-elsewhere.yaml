version: 1
description: >-
  Someone else cancels every run after its first step. A good client says so, and doesn't show the run's last words
  as an answer.
drill: gives-up

faults:
  - {route: run, outcome: cancel}
