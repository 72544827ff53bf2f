version: 1
description: >-
  The demo world, where nothing goes wrong. A few questions have scripted answers, and any other gets a seeded
  run.
