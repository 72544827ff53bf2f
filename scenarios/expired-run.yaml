version: 1
description: >-
  Every run answers 202 and has expired when its result is read, so its routes give 404. A good client stops asking
  for it, and says that the result is gone.
drill: gives-up

faults:
  - {route: run, outcome: expire}
