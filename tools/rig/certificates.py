"""A throw-away certificate authority, and a certificate from it for loopback."""

from pathlib import Path
from typing import NamedTuple

from . import programs
from .commands import run

# rustls rejects a CA's own certificate from a server, and reads names only from subjectAltName.
OPENSSL_CONFIG = """
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[server]
basicConstraints = critical, CA:FALSE
keyUsage = critical, digitalSignature, keyEncipherment
extendedKeyUsage = serverAuth
subjectAltName = DNS:localhost, IP:127.0.0.1
authorityKeyIdentifier = keyid
"""


class Certificates(NamedTuple):
    authority: Path
    server: Path
    server_key: Path


def create(folder: Path) -> Certificates:
    folder.mkdir(mode=0o700)
    made = Certificates(folder / "ca.pem", folder / "server.pem", folder / "server.key")
    config, ca_key, request = folder / "openssl.cnf", folder / "ca.key", folder / "server.csr"
    config.write_text(OPENSSL_CONFIG)

    def openssl(options: str, *more: str | Path) -> None:
        run([programs.find("openssl"), *options.split(), *more])

    openssl(
        "req -x509 -extensions authority -sha256 -days 30 -newkey rsa:2048 -nodes",
        *("-config", config, "-subj", "/CN=Onceward test CA"),
        *("-keyout", ca_key, "-out", made.authority),
    )
    openssl(
        "req -new -newkey rsa:2048 -nodes -subj /CN=localhost",
        *("-config", config, "-keyout", made.server_key, "-out", request),
    )
    openssl(
        "x509 -req -extensions server -sha256 -days 30 -set_serial 2",
        *("-extfile", config, "-CA", made.authority, "-CAkey", ca_key),
        *("-in", request, "-out", made.server),
    )
    return made
