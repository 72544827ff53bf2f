import os
import shutil
import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from mockserver import MockServer
from tests.support import Api, Served

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: one of the longest tests, which a second command runs")
    # Under nohup a child would inherit that SIGHUP is ignored, and some tests send it. No child inherits a handler.
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session", autouse=True)
def no_public_authorities(tmp_path_factory):
    """No test needs them, and each new httpx client would spend longer loading them than on its requests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSL_CERT_FILE", raising=False)
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("authorities")))
        yield


@pytest.fixture(scope="session")
def server():
    with MockServer() as running:
        yield running


@pytest.fixture
def open_api(server):
    """Makes a sandbox on the shared server, as `MockServer.sandbox` does, and returns an Api for it."""
    with ExitStack() as stack:

        def make(scenario="default", **settings):
            return stack.enter_context(Api(stack.enter_context(server.sandbox(scenario, **settings))))

        yield make


@pytest.fixture(params=["reference", "service"])
def dialect(request):
    return request.param


@pytest.fixture
def api(open_api):
    return open_api()


@pytest.fixture
def spawn(tmp_path):
    """Starts `mockserver ARGS --port 0` as a process in tmp_path, and waits for its URL."""
    with ExitStack() as stack:
        yield lambda *args, **settings: stack.enter_context(Served(*args, **{"cwd": tmp_path, **settings}))


@pytest.fixture(scope="session")
def need_program():
    """Finds a program. Without it the test skips, but in CI it fails."""

    def find(*names):
        if path := next(filter(None, map(shutil.which, names)), None):
            return path
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not on PATH")
        return None

    return find
