"""A private CA, and a PostgreSQL that shows one of its certificates."""

import shutil
import subprocess


class Authority:
    def __init__(self, folder, name="ca"):
        self._folder = folder
        self.file = self._make(name, name, "-addext", "keyUsage=keyCertSign")

    def issue(self, common_name, alternatives=None, name="server"):
        signed = "-CA", self.file, "-CAkey", self.file.with_suffix(".key"), "-addext", "basicConstraints=CA:FALSE"
        names = ("-addext", f"subjectAltName={alternatives}") if alternatives else ()
        return self._make(name, common_name, *signed, *names)

    def secure(self, cluster, common_name, alternatives=None):
        certificate = self.issue(common_name, alternatives)
        for file in certificate, certificate.with_suffix(".key"), self.file:
            shutil.chown(shutil.copy(file, cluster.data_dir), cluster.data_dir.stat().st_uid)
        with (cluster.data_dir / "postgresql.auto.conf").open("a") as settings:
            settings.write(f"ssl = on\nssl_ca_file = '{self.file.name}'\n")
        cluster.restart()

    def _make(self, name, common_name, *more):
        certificate = self._folder / f"{name}.crt"
        files = "-keyout", certificate.with_suffix(".key"), "-out", certificate
        new_key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"
        command = ["openssl", "req", "-x509", *new_key, "-subj", f"/CN={common_name}", *files, *more]
        subprocess.run(command, check=True, capture_output=True)
        return certificate
