"""Proving what a store holds and has erased. These are an operator's calls: they cover all scopes."""

from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.eventlog.anchors import parse_anchor
from mnemolog.operations.files import FilePath
from mnemolog.operations.proof import certificates, verify
from mnemolog.operations.proof.certificates import Certificate, CertificateCheck


class ProofMethods(Handle):
    def verify(self, anchor: str | None = None) -> verify.VerifyReport:
        """Check every file and hash of the whole store.

        With an earlier report's `anchor`, also check that the store still has all that it had then.
        """
        store = self._client.connection.present.open_store
        return verify.verify(store, None if anchor is None else parse_anchor(anchor))

    def audit(self, audit_id: int, path: FilePath | None = None) -> Certificate:
        """Verify the store and certify one unlearn. Writes JSON to `path`, and an HTML page beside it."""
        connection = self._client.connection.present
        store, audit_id = connection.open_store, checks.identifier(audit_id, "audit_id")
        destination = None if path is None else certificates.destination(store, path)
        certificate = certificates.issue(store, audit_id, connection.config, connection.now())
        if destination is not None:
            certificates.save(certificate, destination)
        return certificate

    def check_audit(
        self, certificate: Certificate | FilePath, public_key: FilePath | None = None
    ) -> CertificateCheck:
        """Check a certificate against this store. A signed one needs the public key that you trust."""
        return certificates.check(self._client.connection.present.open_store, certificate, public_key)
