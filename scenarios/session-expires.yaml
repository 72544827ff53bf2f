version: 1
description: >-
  A sign-in lasts 30 seconds and every run takes 75, so the token expires in mid-run. A good client refreshes it, goes
  on with the new one, and doesn't ask again. API keys and listed tokens are not affected.

sessions: {lifetime: 30s}

runs:
  - name: outlasts-the-session
    steps:
      - {tool: build-fact-grid, takes: 35s, repeat: 2}
    answer: {content: The run outlasted your session. Gross margin held at 61% through the year., takes: 5s}
