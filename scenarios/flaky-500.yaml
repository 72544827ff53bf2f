version: 1
description: >-
  The first request gets a 500, and so do two later ones, picked by the seed. A good client retries a few times,
  with a pause.
drill: recovers

faults:
  - {route: any, times: 1, status: 500}
  - {route: any, times: 2, rate: 0.3, status: 500}
