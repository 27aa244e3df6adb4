"""Long-term memory for AI agents, kept as a Parquet event log, with exact unlearning."""

from mnemolog.actors.chores import FailedJob
from mnemolog.actors.config import Config
from mnemolog.actors.erasure.reports import PurgeReport, RestoreReport, UnlearnReport
from mnemolog.actors.erasure.targets import UnlearnTarget
from mnemolog.actors.requests.upkeep import Stats
from mnemolog.actors.verify import VerifyReport
from mnemolog.async_memory import AsyncMemory
from mnemolog.eventlog.errors import (
    BamsError,
    CalibrationError,
    ClosedError,
    ClusterError,
    CommitUnknownError,
    DamagedLogError,
    EncoderError,
    EncoderVersionMismatchError,
    ExtractionError,
    InvalidInputError,
    IoError,
    LlmError,
    MnemologError,
    NotFoundError,
    SchemaMismatchError,
    StorageError,
)
from mnemolog.memory import Memory, ReplayReport
from mnemolog.projections.hdc.vector import HV, bind_pair, bundle
from mnemolog.projections.records import Episode, Fact, Modality, Provenance
from mnemolog.projections.search.query import (
    AttentionCandidate,
    AttentionTrace,
    Query,
    Recall,
    RecallMatch,
    SemanticMatch,
    Tier,
)
from mnemolog.projections.triples import Triple
from mnemolog.workers.encoding import Encoder

__version__ = "0.1.0"

__all__ = [
    "HV",
    "AsyncMemory",
    "AttentionCandidate",
    "AttentionTrace",
    "BamsError",
    "CalibrationError",
    "ClosedError",
    "ClusterError",
    "CommitUnknownError",
    "Config",
    "DamagedLogError",
    "Encoder",
    "EncoderError",
    "EncoderVersionMismatchError",
    "Episode",
    "ExtractionError",
    "Fact",
    "FailedJob",
    "InvalidInputError",
    "IoError",
    "LlmError",
    "Memory",
    "MnemologError",
    "Modality",
    "NotFoundError",
    "Provenance",
    "PurgeReport",
    "Query",
    "Recall",
    "RecallMatch",
    "ReplayReport",
    "RestoreReport",
    "SchemaMismatchError",
    "SemanticMatch",
    "Stats",
    "StorageError",
    "Tier",
    "Triple",
    "UnlearnReport",
    "UnlearnTarget",
    "VerifyReport",
    "bind_pair",
    "bundle",
]
