version: 1
description: >-
  Every credential is refused with a 401. A good client asks for a new one, and doesn't retry with the old.
drill: gives-up

faults:
  - {route: any, status: 401}
