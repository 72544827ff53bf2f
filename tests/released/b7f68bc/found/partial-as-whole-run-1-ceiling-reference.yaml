version: 1
description: The run of the 1st POST .../operator is flagged as cut short by its credit ceiling. This showed the
  bug partial-as-whole.
dialect: reference
faults:
- {route: run, nth: 1, outcome: ceiling}
