version: 1
description: The 1st POST .../operator gets a 500. This showed the bug crash.
dialect: reference
faults:
- {route: run, nth: 1, status: 500}
