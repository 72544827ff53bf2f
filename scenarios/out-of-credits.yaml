version: 1
description: >-
  Every graph has half a credit left, so each run is refused with a 402. A good client shows the credits required
  and available, and doesn't retry.
drill: gives-up

graphs:
  - {id: "*", credits: 0.5}
