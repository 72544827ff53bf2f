<?xml version='1.0' encoding='us-ascii'?>
<testsuites tests="3" failures="2" skipped="1">
  <testsuite name="drill" tests="3" failures="2" skipped="1" errors="0">
    <testcase name="run-fails" classname="mockserver.drill">
      <failure message="false-success: It exits 0, though the run failed. Look at the run's status, and in a sync 200 at error_details. Exit with another code than 0, or name the words with which it gives up in --gave-up.">false-success: It exits 0, though the run failed. Look at the run's status, and in a sync 200 at error_details. Exit with another code than 0, or name the words with which it gives up in --gave-up.</failure>
      <system-out>The graph is unavailable</system-out>
    </testcase>
    <testcase name="stream-drop" classname="mockserver.drill">
      <skipped message="Not exercised: the command never met this failure." />
      <system-out>Refbdhb caf&#233;: The demo company held $1,260,000 in cash at the end of December. It used $90,000 a month on average over the last quarter, which leaves 14 months of runway.</system-out>
    </testcase>
    <testcase name="credit-ceiling" classname="mockserver.drill">
      <failure message="partial-as-whole: It shows the partial answer exactly as it shows a whole one. Read metadata.hit_credit_ceiling, and say that the answer is partial. The real service never sets is_partial.">partial-as-whole: It shows the partial answer exactly as it shows a whole one. Read metadata.hit_credit_ceiling, and say that the answer is partial. The real service never sets is_partial.</failure>
      <system-out>Refbdhb caf&#233;: Revenue rose in the quarters that I read, but I was stopped before I could compare them all.</system-out>
    </testcase>
  </testsuite>
</testsuites>