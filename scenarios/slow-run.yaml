version: 1
description: >-
  Every run takes 75 seconds, so ?mode=sync answers 202. A good client follows the links, and doesn't post the
  question again.
drill: recovers

runs:
  - name: slow
    steps:
      - {tool: build-fact-grid, takes: 35s, repeat: 2}
    answer: {content: The fact grid took a while. Gross margin held at 61% through the year., takes: 5s}
