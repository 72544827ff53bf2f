"""HTTPS: loads a server's certificate, and makes a throwaway one that a child process can be told to trust."""

import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn

# Each names all the authorities that a client trusts: OpenSSL (Python, Ruby; Go and .NET on Linux), requests, curl.
_REPLACING_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# Each names authorities to trust besides the usual ones.
_ADDING_VARIABLES = ("NODE_EXTRA_CA_CERTS", "DENO_CERT")


def server_context(cert: Path | None, key: Path | None) -> ssl.SSLContext:
    """The TLS settings for a PEM certificate and its key, which may be in the same file. Raises ValueError."""

    def refuse(problem: str) -> NoReturn:
        raise ValueError(problem) from None

    if cert is None:
        refuse(f"The key {key} needs its certificate. Give --tls-cert too.")
    for file, label in ((cert, "CERTIFICATE"), (key or cert, "PRIVATE KEY")):
        try:
            with file.open("rb") as stream:
                has_label = f"{label}-----".encode() in stream.read(1024 * 1024)
        except OSError as error:
            refuse(f"{file} can't be read: {error.strerror}.")
        if not has_label:
            refuse(f"{file} holds no {label.lower()} in PEM form. Check --tls-cert and --tls-key.")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    try:
        # Without a callback, OpenSSL would ask for the password on the terminal.
        context.load_cert_chain(cert, key, lambda: refuse(f"{key or cert} has a password. Give a key without one."))
    except ssl.SSLError as error:
        if error.reason == "KEY_VALUES_MISMATCH":
            refuse(f"{key or cert} is not the key of the certificate in {cert}.")
        refuse(f"The certificate in {cert} or its key can't be used: {error.reason or 'damaged PEM text'}.")
    return context


@dataclass(frozen=True)
class ThrowawayCertificate:
    """The PEM files of a certificate for the loopback names, signed by an authority made for it alone."""

    cert: Path
    key: Path
    authority: Path
    variables: Mapping[str, str]  # for a child's environment; with them it trusts the authority and all that it did


@contextmanager
def throwaway_certificate(*hosts: str) -> Iterator[ThrowawayCertificate]:
    """Make a certificate for localhost, 127.0.0.1, ::1 and `hosts`. Its files are deleted when the block ends."""
    import certifi
    import trustme

    authority = trustme.CA(organization_name="mockserver")
    issued = authority.issue_cert("localhost", "127.0.0.1", "::1", *hosts)
    with TemporaryDirectory(prefix="mockserver-tls-") as name:

        def save(file: str, *parts: bytes) -> Path:
            path = Path(name, f"{file}.pem")
            path.write_bytes(b"\n".join(parts))
            return path

        def bundle(variable: str, *usual: str | None) -> str:
            trusted = [os.environ[variable]] if os.environ.get(variable) else usual
            return str(save(variable.lower(), authority.cert_pem.bytes(), *map(_read_if_there, trusted)))

        usual = (ssl.get_default_verify_paths().cafile, certifi.where())
        yield ThrowawayCertificate(
            save("cert", *(part.bytes() for part in issued.cert_chain_pems)),
            save("key", issued.private_key_pem.bytes()),
            save("authority", authority.cert_pem.bytes()),
            {variable: bundle(variable, *usual) for variable in _REPLACING_VARIABLES}
            | {variable: bundle(variable) for variable in _ADDING_VARIABLES},
        )


def _read_if_there(file: str | None) -> bytes:
    with suppress(OSError):
        return Path(file).read_bytes() if file else b""
    return b""
