version: 1
description: The run of the 1st POST .../operator is cancelled by someone else. This showed the bug false-success.
dialect: reference
faults:
- {route: run, nth: 1, outcome: cancel}
