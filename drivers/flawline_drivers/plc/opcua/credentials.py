"""Reads and checks the certificates and the key that the OPC UA settings name."""

from dataclasses import dataclass, field
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from flawline_drivers.errors import SetupError

_PEM = b"-----BEGIN"
_DER = serialization.Encoding.DER


@dataclass(frozen=True)
class OpcUaCredentials:
    """The certificates and the key are in DER."""

    certificate: bytes
    private_key: bytes = field(repr=False)
    application_uri: str
    trusted: tuple[bytes, ...]

    def trusts(self, client_certificate: bytes | None) -> bool:
        # A client may send its issuers' certificates after its own, which is the one that signs the channel.
        return client_certificate is not None and client_certificate.startswith(self.trusted)


def _read_certificate(key: str, path: Path) -> x509.Certificate:
    try:
        data = path.read_bytes()
        return x509.load_pem_x509_certificate(data) if _PEM in data else x509.load_der_x509_certificate(data)
    except (OSError, ValueError) as error:
        raise SetupError(key, f"{path} is not a readable certificate. Give a PEM or DER file.") from error


def read_credentials(certificate_file: Path, key_file: Path, trusted_files: tuple[Path, ...]) -> OpcUaCredentials:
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
    return OpcUaCredentials(
        certificate=certificate.public_bytes(_DER),
        private_key=key.private_bytes(_DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        application_uri=uris[0],
        trusted=tuple(_read_certificate("trusted", path).public_bytes(_DER) for path in trusted_files),
    )
