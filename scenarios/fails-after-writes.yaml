version: 1
description: >-
  Every run makes two writes and then fails. A good client shows the writes that landed, and doesn't repeat them
  with a retry.
drill: gives-up

runs:
  - name: half-done
    steps:
      - {write: create-agent, objects: [agt_example], arguments: {name: Example Supplies}}
      - {write: create-information-block, objects: [blk_forecast], arguments: {name: Supplies forecast}}
      - {fail: The forecast could not be computed}
