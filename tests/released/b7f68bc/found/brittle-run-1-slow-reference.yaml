version: 1
description: The run of the 1st POST .../operator waits in the queue until a sync call has answered 202. This showed
  the bug brittle.
dialect: reference
faults:
- {route: run, nth: 1, outcome: slow}
