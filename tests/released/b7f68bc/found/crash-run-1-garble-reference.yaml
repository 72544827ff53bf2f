version: 1
description: 'At the 1st POST .../operator: send broken JSON. This showed the bug crash.'
dialect: reference
faults:
- {route: run, nth: 1, do: garble}
