"""Certificates for mutual TLS, from authorities that a test makes."""

import subprocess


def openssl(*arguments):
    subprocess.run(["openssl", *map(str, arguments)], capture_output=True, check=True)


class Authority:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.certificate, self.key = folder / "ca.pem", folder / "ca.key"
        new = ["req", "-newkey", "ec", "-pkeyopt", "group:P-256", "-noenc"]
        self.new = [*new, "-config", "/dev/null"]
        authority = "-x509", "-addext", "basicConstraints=CA:true", "-subj", f"/CN={folder.name}"
        openssl(*self.new, *authority, "-keyout", self.key, "-out", self.certificate)

    def issue(self, stem, name, days=1, trusting=None):
        """Writes or replaces a certificate for a name such as DNS:a, and returns gbp's options."""
        request, key, certificate = (self.folder / f"{stem}.{e}" for e in ("csr", "key", "pem"))
        names = "-subj", "/CN=unused", "-addext", f"subjectAltName={name}"
        openssl(*self.new, *names, "-keyout", key, "-out", request)
        issuer = "-CA", self.certificate, "-CAkey", self.key, "-copy_extensions", "copy"
        openssl("x509", "-req", "-in", request, *issuer, "-days", days, "-out", certificate)
        key.chmod(0o644)
        trusted = (trusting or self).certificate
        return ["--tls-certificate", certificate, "--tls-key", key, "--tls-ca", trusted]
