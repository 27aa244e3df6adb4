"""Proving what a store holds and has erased. These are an operator's calls: they cover all scopes."""

from mnemolog.api.handle import Handle
from mnemolog.eventlog import checks
from mnemolog.eventlog.anchors import parse_anchor
from mnemolog.eventlog.lines import MAIN
from mnemolog.operations.files import FilePath
from mnemolog.operations.proof import bundles, certificates, verify
from mnemolog.operations.proof.certificates import Certificate, CertificateCheck
from mnemolog.operations.proof.receipts import Receipt
from mnemolog.operations.proof.verify import VerifyReport


class ProofMethods(Handle):
    def verify(self, anchor: str | None = None) -> VerifyReport:
        """Check every file and hash of the whole store, with its branches.

        With an earlier report's `anchor`, also check that the store still has all that it had then.
        """
        store = self._client.connection.present.open_store.on(MAIN)
        return verify.verify(store, None if anchor is None else parse_anchor(anchor))

    def audit(
        self, audit_id: int, path: FilePath | None = None, *, bundle: FilePath | None = None
    ) -> Certificate:
        """Verify the store and certify one unlearn. Writes JSON to `path`, and an HTML page beside it.

        `bundle` is a .jsonl file for an auditor with no access to the store: the certificate, and envelopes.
        """
        connection = self._client.connection.present
        connection.require_main_line("a certificate")
        store, audit_id = connection.open_store, checks.identifier(audit_id, "audit_id")
        destination = None if path is None else certificates.destination(store, path)
        bundled = None if bundle is None else certificates.bundle_destination(store, bundle, audit_id)
        certificate = certificates.issue(store, audit_id, connection.config, connection.now())
        if destination is not None:
            certificates.save(certificate, destination)
        if bundled is not None:
            bundles.save(store, certificate.document, bundled)
        return certificate

    def check_audit(
        self,
        certificate: Certificate | FilePath,
        public_key: FilePath | None = None,
        *,
        receipt: Receipt | FilePath | None = None,
    ) -> CertificateCheck:
        """Check a certificate against this store. A signed one needs the public key that you trust.

        With a `receipt`, also check that the unlearn was for the target that the receipt names.
        """
        store = self._client.connection.present.open_store.on(MAIN)
        return certificates.check(store, certificate, public_key, receipt)
