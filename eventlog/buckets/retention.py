"""What each kind of bucket may keep of a deleted object. obstore cannot read a bucket's settings.

Certificates quote these sentences and are checked against them, so a reworded one fails old certificates.
"""

_VERSIONS = (
    "Old versions remain if versioning is on (a purge refuses that without allow_versioning) "
    "or was on earlier, and so do replicas."
)
_RETENTION = {
    "s3": f"S3 has no soft delete. {_VERSIONS}",
    "gs": (
        "Google Cloud Storage keeps deleted objects for 7 days by default (soft delete). Unless that is off, "
        f"which Mnemolog cannot see, purged content can be restored until the period ends. {_VERSIONS}"
    ),
    "az": (
        "Azure Blob Storage keeps deleted blobs if the account has soft delete on, which Mnemolog cannot "
        f"see. Purged content can then be restored until the period ends. {_VERSIONS}"
    ),
}


def bucket_kind(location: str) -> str | None:
    """The scheme of a store's URL, or None for a folder."""
    return next((scheme for scheme in _RETENTION if location.startswith(f"{scheme}://")), None)


def retention_of(kind: object) -> str | None:
    """What that kind of bucket may keep, or None if it is no kind of bucket."""
    return _RETENTION.get(kind) if isinstance(kind, str) else None
