from datetime import datetime, timedelta, timezone
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Authority:
    """Writes NAME.crt and NAME.key files."""

    def __init__(self, folder, name):
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string(f"CN={name}")
        self.file, _ = self._write(name, self._key, x509.BasicConstraints(True, None), 3600)

    def issue(self, name, *, host="127.0.0.1", seconds=3600):
        """The certificate's file and the key's."""
        known_as = x509.DNSName(host) if host.isalpha() else x509.IPAddress(ip_address(host))
        key = ec.generate_private_key(ec.SECP256R1())
        return self._write(name, key, x509.SubjectAlternativeName([known_as]), seconds)

    def _write(self, name, key, extension, seconds):
        now = datetime.now(timezone.utc)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(x509.Name.from_rfc4514_string(f"CN={name}"))
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(seconds=seconds))
            .add_extension(extension, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        files = self._folder / f"{name}.crt", self._folder / f"{name}.key"
        pem = serialization.Encoding.PEM
        files[0].write_bytes(certificate.public_bytes(pem))
        files[1].write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return files
