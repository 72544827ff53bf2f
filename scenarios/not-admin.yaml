version: 1
description: >-
  Runs work, but the audit log is refused with a 403. A good client says that it takes an admin, and doesn't show
  an empty log.
drill: gives-up

faults:
  - {route: audit, status: 403}
