<?xml version='1.0' encoding='us-ascii'?>
<testsuites tests="3" failures="3">
  <testsuite name="drill" tests="3" failures="3" errors="0">
    <testcase name="run-fails" classname="mockserver.drill">
      <failure message="crash: It crashes at careless.py:7: KeyError: 'ROBOSYSTEMS_GRAPH_ID'. Handle this failure. To give up, say why and exit with an error.">crash: It crashes at careless.py:7: KeyError: 'ROBOSYSTEMS_GRAPH_ID'. Handle this failure. To give up, say why and exit with an error.
No request to the emulated API was examined. Check the client's base URL.</failure>
      <system-out>Traceback (most recent call last):
  File "careless.py", line 7, in &lt;module&gt;
    url = f"{os.environ['ROBOSYSTEMS_API_URL']}/v1/graphs/{os.environ['ROBOSYSTEMS_GRAPH_ID']}/operator?mode=sync"
                                                           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^
  File "&lt;frozen os&gt;", line 679, in __getitem__
KeyError: 'ROBOSYSTEMS_GRAPH_ID'</system-out>
    </testcase>
    <testcase name="stream-drop" classname="mockserver.drill">
      <failure message="crash: It crashes at careless.py:7: KeyError: 'ROBOSYSTEMS_GRAPH_ID'. Handle this failure. To give up, say why and exit with an error.">crash: It crashes at careless.py:7: KeyError: 'ROBOSYSTEMS_GRAPH_ID'. Handle this failure. To give up, say why and exit with an error.
No request to the emulated API was examined. Check the client's base URL.</failure>
      <system-out>Traceback (most recent call last):
  File "careless.py", line 7, in &lt;module&gt;
    url = f"{os.environ['ROBOSYSTEMS_API_URL']}/v1/graphs/{os.environ['ROBOSYSTEMS_GRAPH_ID']}/operator?mode=sync"
                                                           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^
  File "&lt;frozen os&gt;", line 679, in __getitem__
KeyError: 'ROBOSYSTEMS_GRAPH_ID'</system-out>
    </testcase>
    <testcase name="credit-ceiling" classname="mockserver.drill">
      <failure message="crash: It crashes at careless.py:7: KeyError: 'ROBOSYSTEMS_GRAPH_ID'. Handle this failure. To give up, say why and exit with an error.">crash: It crashes at careless.py:7: KeyError: 'ROBOSYSTEMS_GRAPH_ID'. Handle this failure. To give up, say why and exit with an error.
No request to the emulated API was examined. Check the client's base URL.</failure>
      <system-out>Traceback (most recent call last):
  File "careless.py", line 7, in &lt;module&gt;
    url = f"{os.environ['ROBOSYSTEMS_API_URL']}/v1/graphs/{os.environ['ROBOSYSTEMS_GRAPH_ID']}/operator?mode=sync"
                                                           ~~~~~~~~~~^^^^^^^^^^^^^^^^^^^^^^^^
  File "&lt;frozen os&gt;", line 679, in __getitem__
KeyError: 'ROBOSYSTEMS_GRAPH_ID'</system-out>
    </testcase>
  </testsuite>
</testsuites>