version: 1
description: >-
  A request to start a run is accepted and never answered. A good client has a timeout.
drill: gives-up

faults:
  - {route: run, do: hang}
