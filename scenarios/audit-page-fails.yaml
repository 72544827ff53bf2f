version: 1
description: >-
  The second audit page, and every later request for one, gets a 500. A good client retries a few times, and doesn't
  show the first page as the whole log.
drill: gives-up

faults:
  - {route: listGraphMutations, nth: 2, for_good: true, status: 500}
