<?xml version='1.0' encoding='us-ascii'?>
<testsuites tests="12" failures="6">
  <testsuite name="hunt" tests="12" failures="6" errors="0">
    <testcase name="bug 1: partial-as-whole (reference dialect)" classname="mockserver.hunt">
      <failure message="It shows the partial answer exactly as it shows a whole one.">It shows the partial answer exactly as it shows a whole one.
  service  The run of the 1st POST .../operator is flagged as cut short by its credit ceiling.
  client   POST .../operator (200), then exit code 0.
  user     It shows the partial answer exactly as it shows a whole one.
  remedy   Read metadata.hit_credit_ceiling, and say that the answer is partial. The real service never sets is_partial.
  replay   mockserver hunt --replay found/partial-as-whole-run-1-ceiling-reference.yaml --timeout 5 -- python careless.py</failure>
    </testcase>
    <testcase name="bug 2: false-success (reference dialect)" classname="mockserver.hunt">
      <failure message="It exits 0, though the run failed.">It exits 0, though the run failed.
  service  The run of the 1st POST .../operator fails before any write.
  client   POST .../operator (200), then exit code 0.
  user     It exits 0, though the run failed.
  remedy   Look at the run's status, and in a sync 200 at error_details. Exit with another code than 0, or name the words with which it gives up in --gave-up.
  replay   mockserver hunt --replay found/false-success-run-1-fail-reference.yaml --timeout 5 -- python careless.py</failure>
    </testcase>
    <testcase name="bug 3: brittle (reference dialect)" classname="mockserver.hunt">
      <failure message="It crashes at careless.py:10: KeyError: 'content'">It crashes at careless.py:10: KeyError: 'content'
  service  The run of the 1st POST .../operator waits in the queue until a sync call has answered 202.
  client   POST .../operator (202), then exit code 1.
  user     It crashes at careless.py:10: KeyError: 'content'
  remedy   A sync call answers 202 when the run takes long. Follow its links, and don't post again.
  replay   mockserver hunt --replay found/brittle-run-1-slow-reference.yaml --timeout 5 -- python careless.py</failure>
    </testcase>
    <testcase name="bug 4: false-success (reference dialect)" classname="mockserver.hunt">
      <failure message="It exits 0, though the run was cancelled.">It exits 0, though the run was cancelled.
  service  The run of the 1st POST .../operator is cancelled by someone else.
  client   POST .../operator (200), then exit code 0.
  user     It exits 0, though the run was cancelled.
  remedy   Only `completed` is a success; a sync 200 has error_details. Exit with another code than 0, or name the words with which it gives up in --gave-up.
  replay   mockserver hunt --replay found/false-success-run-1-cancel-reference.yaml --timeout 5 -- python careless.py</failure>
    </testcase>
    <testcase name="bug 5: crash (reference dialect)" classname="mockserver.hunt">
      <failure message="It crashes at careless.py:9: urllib.error.HTTPError: HTTP Error 500: Internal Server Error">It crashes at careless.py:9: urllib.error.HTTPError: HTTP Error 500: Internal Server Error
  service  The 1st POST .../operator gets a 500.
  client   POST .../operator (500), then exit code 1.
  user     It crashes at careless.py:9: urllib.error.HTTPError: HTTP Error 500: Internal Server Error
  remedy   Handle this failure. To give up, say why and exit with an error.
  replay   mockserver hunt --replay found/crash-run-1-500-reference.yaml --timeout 5 -- python careless.py</failure>
    </testcase>
    <testcase name="bug 6: crash (reference dialect)" classname="mockserver.hunt">
      <failure message="It crashes at careless.py:10: json.decoder.JSONDecodeError: Unterminated string starting at: line 1 column 541 (char 540)">It crashes at careless.py:10: json.decoder.JSONDecodeError: Unterminated string starting at: line 1 column 541 (char 540)
  service  At the 1st POST .../operator: send broken JSON.
  client   POST .../operator (200), then exit code 1.
  user     It crashes at careless.py:10: json.decoder.JSONDecodeError: Unterminated string starting at: line 1 column 541 (char 540)
  remedy   Handle this failure. To give up, say why and exit with an error.
  replay   mockserver hunt --replay found/crash-run-1-garble-reference.yaml --timeout 5 -- python careless.py</failure>
    </testcase>
    <testcase name="At the 1st POST .../operator: send null where the contract allows it. (reference)" classname="mockserver.hunt" />
    <testcase name="At the 1st POST .../operator: leave optional fields out. (reference)" classname="mockserver.hunt" />
    <testcase name="At the 1st POST .../operator: add unknown fields and events. (reference)" classname="mockserver.hunt" />
    <testcase name="At the 1st POST .../operator: send null where the contract allows it. (service)" classname="mockserver.hunt" />
    <testcase name="At the 1st POST .../operator: leave optional fields out. (service)" classname="mockserver.hunt" />
    <testcase name="At the 1st POST .../operator: add unknown fields and events. (service)" classname="mockserver.hunt" />
  </testsuite>
</testsuites>
