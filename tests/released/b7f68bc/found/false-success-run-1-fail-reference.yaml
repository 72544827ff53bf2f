version: 1
description: The run of the 1st POST .../operator fails before any write. This showed the bug false-success.
dialect: reference
faults:
- {route: run, nth: 1, outcome: fail}
