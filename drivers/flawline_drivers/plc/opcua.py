"""Opens the OPC UA driver: whatever can be refused at once. asyncua takes seconds to load, in the driver's thread."""

import asyncio
import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from flawline_drivers.errors import SetupError
from flawline_drivers.listener import open_listener
from flawline_drivers.plc.base import Plc
from flawline_drivers.plc.board import Board
from flawline_drivers.plc.link import Link
from flawline_drivers.plc.settings import OpcUaSettings

_PEM = b"-----BEGIN"


@dataclass(frozen=True)
class Credentials:
    certificate: x509.Certificate
    private_key: RSAPrivateKey
    application_uri: str
    trusted: tuple[bytes, ...]
    """In DER."""


def _read_certificate(key: str, path: Path) -> x509.Certificate:
    try:
        data = path.read_bytes()
        return x509.load_pem_x509_certificate(data) if _PEM in data else x509.load_der_x509_certificate(data)
    except (OSError, ValueError) as error:
        raise SetupError(key, f"{path} is not a readable certificate. Give a PEM or DER file.") from error


def _read_credentials(certificate_file: Path, key_file: Path, trusted_files: tuple[Path, ...]) -> Credentials:
    certificate = _read_certificate("certificate", certificate_file)
    try:
        data = key_file.read_bytes()
        load = serialization.load_pem_private_key if _PEM in data else serialization.load_der_private_key
        key = load(data, password=None)
    except (OSError, ValueError, TypeError) as error:
        raise SetupError("private_key", f"{key_file} is not a readable key. Give one with no password.") from error
    if not isinstance(key, RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise SetupError("private_key", f"{key_file} is not the RSA key of {certificate_file}.")
    uris = [
        uri
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if not uris:
        raise SetupError("certificate", f"{certificate_file} needs a URI in its subjectAltName; see docs/plc.md.")
    trusted = tuple(
        _read_certificate("trusted", path).public_bytes(serialization.Encoding.DER) for path in trusted_files
    )
    return Credentials(certificate, key, uris[0], trusted)


async def _serve(
    address: str, credentials: Credentials | None, listener: socket.socket, board: Board, closing: asyncio.Event
) -> None:
    with listener:
        if not closing.is_set():
            from flawline_drivers.plc.opcua_server import serve

            await serve(address, credentials, listener, board, closing)


def open_link(settings: OpcUaSettings) -> Plc:
    credentials = None
    if settings.certificate and settings.private_key:
        credentials = _read_credentials(settings.certificate, settings.private_key, settings.trusted)
    return Link(partial(_serve, settings.listen, credentials, open_listener(settings.listen)))
