"""HTTPS from `serve` and MockServer."""

import os
import shlex
import ssl
import subprocess

import httpx
import pytest
import trustme
from click.testing import CliRunner
from cryptography.hazmat.primitives import serialization

from mockserver import MockServer
from mockserver.cli import main
from mockserver.server.tls import throwaway_certificate
from tests.support import COMMAND, RUN, environment, events_of, raw_connection, read_to_end


@pytest.fixture(scope="module")
def certificate():
    with throwaway_certificate() as made:
        yield made


def trusting(certificate, mock):
    context = ssl.create_default_context(cafile=certificate.authority)
    return httpx.Client(base_url=mock.url, headers=mock.headers, verify=context, trust_env=False, timeout=20)


def test_runs_streams_cuts_and_the_control_api(certificate, caplog):
    faults = [{"route": "stream", "do": "drop", "after_events": 2, "times": 1}]
    mock = MockServer({"faults": faults}, tls_cert=certificate.cert, tls_key=str(certificate.key))
    with mock, trusting(certificate, mock) as http:
        stream, seen = http.post(RUN, json={"message": "Hello"}).json()["_links"]["stream"], []
        with pytest.raises(httpx.TransportError), http.stream("GET", stream) as response:
            seen.extend(events_of(response))
        assert "operation_started" in dict(seen)
        assert "operation_completed" in dict(events_of(http.get(stream)))
        assert http.get("/_mock/sandboxes/default", headers={"Origin": mock.url}).json()["requests"] == 3
        assert http.post(RUN, content=bytes(11 * 2**20)).status_code == 413
        assert http.get("/v1/status", headers={"X-Padding": "x" * 70_000}).status_code == 431
    assert (mock.url[:8], caplog.records) == ("https://", [])


def test_clients_that_dont_trust_it_or_speak_no_tls_are_not_logged(certificate, caplog):
    with MockServer(tls_cert=certificate.cert, tls_key=certificate.key) as mock, raw_connection(mock.url) as silent:
        with pytest.raises(httpx.ConnectError, match="CERTIFICATE_VERIFY_FAILED"):
            httpx.get(mock.url, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), trust_env=False)
        with raw_connection(mock.url) as plain:
            plain.sendall(b"GET /v1/status HTTP/1.1\r\n\r\n")
            assert b"200" not in read_to_end(plain)
        mock.stop()
        assert read_to_end(silent) == b""
    assert caplog.records == []


def test_serve_with_one_file_from_windows_prints_a_curl_line_that_works(certificate, tmp_path, need_program):
    both = certificate.key.read_bytes() + certificate.cert.read_bytes() + certificate.authority.read_bytes()
    (tmp_path / "my cert.pem").write_bytes(b"\xef\xbb\xbf" + both.replace(b"\n", b"\r\n"))
    command = [*COMMAND, "serve", "--port", "0", "--tls-cert", "my cert.pem"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE, text=True) as process:
        try:
            _, *arguments = shlex.split(next(line for line in process.stdout if "curl" in line))
            answer = subprocess.check_output([need_program("curl"), "-s", "--noproxy", "*", *arguments])
        finally:
            process.kill()
    assert (arguments[0].startswith("https://localhost:"), b"$89.5 billion" in answer) == (True, True)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--tls-key key", "needs its certificate"),
        ("--tls-cert cert", "cert holds no private key"),
        ("--tls-cert key --tls-key cert", "key holds no certificate"),
        ("--tls-cert missing --tls-key key", "missing can't be read"),
        ("--tls-cert . --tls-key key", ". can't be read"),
        ("--tls-cert cert --tls-key other", "other is not the key"),
        ("--tls-cert cert --tls-key locked", "locked has a password"),
        ("--tls-cert cut --tls-key key", "can't be used"),
    ],
)
def test_a_bad_certificate_or_key(certificate, tmp_path, monkeypatch, options, words):
    cert, key = certificate.cert.read_bytes(), certificate.key.read_bytes()
    locked = serialization.load_pem_private_key(key, None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"word")
    )
    other = trustme.CA().private_key_pem.bytes()
    for name, content in {"cert": cert, "key": key, "other": other, "locked": locked, "cut": cert[:200]}.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    done = CliRunner().invoke(main, ["serve", "--port", "0", *options.split()])
    assert (done.exit_code, words in done.output) == (2, True), done.output


def test_the_variables_add_the_authority_to_what_was_trusted(certificate, tmp_path, monkeypatch):
    office = trustme.CA().cert_pem
    office.write_to_path(tmp_path / "office.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "office.pem"))
    with throwaway_certificate() as made:
        trusted = ssl.create_default_context(cafile=made.variables["SSL_CERT_FILE"])
        assert trusted.cert_store_stats()["x509_ca"] == 2
    assert not any(map(os.path.exists, made.variables.values()))
