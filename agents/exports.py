"""The names that `mnemolog` exports."""

from mnemolog.actors.background.jobs import FailedJob
from mnemolog.actors.config import Config
from mnemolog.actors.engine.status import OwnerStatus, StoreStatus
from mnemolog.actors.requests.beliefs import RevisionReport
from mnemolog.actors.requests.consolidation import ConsolidationReport
from mnemolog.actors.requests.notes import MigrationPlan
from mnemolog.actors.requests.upkeep import CompactReport, Stats
from mnemolog.api.admin import PurgePlan, StoreInfo
from mnemolog.api.episodes import ObserveContext
from mnemolog.api.recall import NeurosymbolicQuery
from mnemolog.api.store import ReplayReport
from mnemolog.async_memory import AsyncMemory
from mnemolog.bams.benchmark import BamsBenchmark
from mnemolog.bams.systems import AgentMemorySystem
from mnemolog.client.profile_text import Profile
from mnemolog.client.prompt_packing import Context, ContextItem
from mnemolog.eventlog.errors import (
    BamsError,
    BatchError,
    BlockedError,
    CalibrationError,
    ClosedError,
    ClusterError,
    CommitUnknownError,
    DamagedLogError,
    DeviceError,
    DuplicateWarning,
    EncoderError,
    EncoderVersionMismatchError,
    ExtractionError,
    HeldError,
    InvalidInputError,
    IoError,
    LlmError,
    MissingExtraError,
    MnemologError,
    NotFoundError,
    OverloadedError,
    SchemaMismatchError,
    SchemaValidationError,
    SchemaWarning,
    StorageError,
)
from mnemolog.ingest.report import IngestReport
from mnemolog.memory import Memory
from mnemolog.operations.erasure.reports import PurgeReport, RestoreReport, UnlearnPlan, UnlearnReport
from mnemolog.operations.history.backups import BackupReport, backup
from mnemolog.operations.history.branches import Branch
from mnemolog.operations.history.checkpoints import Checkpoint
from mnemolog.operations.history.copies import CopyReport
from mnemolog.operations.history.differences import Changes, Diff
from mnemolog.operations.history.erasures import ErasuresReport, LedgerReport
from mnemolog.operations.history.positions import Position
from mnemolog.operations.history.repartitioning import RepartitionReport
from mnemolog.operations.history.transfer import ImportReport
from mnemolog.operations.privacy.retention import RetentionReport
from mnemolog.operations.privacy.review import Finding, Found
from mnemolog.operations.privacy.rules import Block, FlaggedWrite, Hold, RetentionRule, Rule
from mnemolog.operations.privacy.trail import AuditEntry
from mnemolog.operations.proof.certificates import Certificate, CertificateCheck
from mnemolog.operations.proof.receipts import Receipt
from mnemolog.operations.proof.signing import create_audit_key
from mnemolog.operations.proof.verify import VerifyReport
from mnemolog.operations.spread import Hearing, Spread
from mnemolog.projections.episodic.media.records import (
    EncoderConfig,
    EncoderRole,
    MediaInfo,
    MultimodalSignatures,
)
from mnemolog.projections.episodic.notes import Link, Outcome
from mnemolog.projections.episodic.schemas import FieldChange, FieldSchema, MetadataSchema, SchemaMigration
from mnemolog.projections.erasure.impact import PlannedChange
from mnemolog.projections.erasure.targets import QueryPattern, UnlearnTarget
from mnemolog.projections.hdc.vector import HV, bind_pair, bundle
from mnemolog.projections.mind.belief_types import Belief, BeliefRevision, Stance
from mnemolog.projections.mind.calibration import BrainCalibration
from mnemolog.projections.mind.goals import Goal, GoalPatch, GoalState, GoalTree, SuccessCriterion
from mnemolog.projections.mind.introspection import IntrospectionQuery, IntrospectionResult
from mnemolog.projections.mind.learning import LearningEvent, LearningKind
from mnemolog.projections.mind.procedures import (
    ExecutionTrace,
    Procedure,
    ProcedureStats,
    ProcedureStep,
    StepResult,
)
from mnemolog.projections.mind.self_vector import SelfVectorSnapshot, SelfVectorTrigger
from mnemolog.projections.mind.senses import SensoryBuffer, SensoryFrame
from mnemolog.projections.records import Episode, Fact, Modality, Provenance, TimeRange, Visibility
from mnemolog.projections.search.query import Query, Tier
from mnemolog.projections.search.results import (
    AttentionCandidate,
    AttentionTrace,
    BeliefMatch,
    Recall,
    RecallMatch,
    SemanticMatch,
)
from mnemolog.projections.semantic.concepts import Concept, ConceptType
from mnemolog.projections.semantic.consolidation import Contradiction
from mnemolog.projections.semantic.triples import Triple, Value
from mnemolog.workers.bams.records import (
    BamsConfig,
    BamsReport,
    BamsScore,
    CalibrationDataset,
    CorticalNetwork,
    NetworkScore,
)
from mnemolog.workers.bams.stimulus import StimulusStream, StimulusWindow
from mnemolog.workers.bams.tribe import import_tribe
from mnemolog.workers.encoding.rerankers import Reranker
from mnemolog.workers.encoding.worker import Encoder
from mnemolog.workers.extraction.base import (
    Extraction,
    Extractor,
    Mention,
    StatedBelief,
    Statement,
    Utterance,
)
from mnemolog.workers.llm import LlmProvider
from mnemolog.workers.media.clips import AudioClip, ImageClip, VideoClip
from mnemolog.workers.media.encoders import (
    LlamaTextEncoder,
    MultimodalEncoder,
    VJepa2Encoder,
    Wav2VecBertEncoder,
)
from mnemolog.workers.media.frames import InlineLatent, MultimodalFrame
from mnemolog.workers.media.models import EncoderBackend, GpuConfig

# The names that agidb's API has for the same things.
Agidb = AsyncMemory
AgidbConfig = Config
AgidbError = MnemologError
SemanticAtom = Fact

__all__ = [
    "HV",
    "AgentMemorySystem",
    "Agidb",
    "AgidbConfig",
    "AgidbError",
    "AsyncMemory",
    "AttentionCandidate",
    "AttentionTrace",
    "AudioClip",
    "AuditEntry",
    "BackupReport",
    "BamsBenchmark",
    "BamsConfig",
    "BamsError",
    "BamsReport",
    "BamsScore",
    "BatchError",
    "Belief",
    "BeliefMatch",
    "BeliefRevision",
    "Block",
    "BlockedError",
    "BrainCalibration",
    "Branch",
    "CalibrationDataset",
    "CalibrationError",
    "Certificate",
    "CertificateCheck",
    "Changes",
    "Checkpoint",
    "ClosedError",
    "ClusterError",
    "CommitUnknownError",
    "CompactReport",
    "Concept",
    "ConceptType",
    "Config",
    "ConsolidationReport",
    "Context",
    "ContextItem",
    "Contradiction",
    "CopyReport",
    "CorticalNetwork",
    "DamagedLogError",
    "DeviceError",
    "Diff",
    "DuplicateWarning",
    "Encoder",
    "EncoderBackend",
    "EncoderConfig",
    "EncoderError",
    "EncoderRole",
    "EncoderVersionMismatchError",
    "Episode",
    "ErasuresReport",
    "ExecutionTrace",
    "Extraction",
    "ExtractionError",
    "Extractor",
    "Fact",
    "FailedJob",
    "FieldChange",
    "FieldSchema",
    "Finding",
    "FlaggedWrite",
    "Found",
    "Goal",
    "GoalPatch",
    "GoalState",
    "GoalTree",
    "GpuConfig",
    "Hearing",
    "HeldError",
    "Hold",
    "ImageClip",
    "ImportReport",
    "IngestReport",
    "InlineLatent",
    "IntrospectionQuery",
    "IntrospectionResult",
    "InvalidInputError",
    "IoError",
    "LearningEvent",
    "LearningKind",
    "LedgerReport",
    "Link",
    "LlamaTextEncoder",
    "LlmError",
    "LlmProvider",
    "MediaInfo",
    "Memory",
    "Mention",
    "MetadataSchema",
    "MigrationPlan",
    "MissingExtraError",
    "MnemologError",
    "Modality",
    "MultimodalEncoder",
    "MultimodalFrame",
    "MultimodalSignatures",
    "NetworkScore",
    "NeurosymbolicQuery",
    "NotFoundError",
    "ObserveContext",
    "Outcome",
    "OverloadedError",
    "OwnerStatus",
    "PlannedChange",
    "Position",
    "Procedure",
    "ProcedureStats",
    "ProcedureStep",
    "Profile",
    "Provenance",
    "PurgePlan",
    "PurgeReport",
    "Query",
    "QueryPattern",
    "Recall",
    "RecallMatch",
    "Receipt",
    "RepartitionReport",
    "ReplayReport",
    "Reranker",
    "RestoreReport",
    "RetentionReport",
    "RetentionRule",
    "RevisionReport",
    "Rule",
    "SchemaMigration",
    "SchemaMismatchError",
    "SchemaValidationError",
    "SchemaWarning",
    "SelfVectorSnapshot",
    "SelfVectorTrigger",
    "SemanticAtom",
    "SemanticMatch",
    "SensoryBuffer",
    "SensoryFrame",
    "Spread",
    "Stance",
    "StatedBelief",
    "Statement",
    "Stats",
    "StepResult",
    "StimulusStream",
    "StimulusWindow",
    "StorageError",
    "StoreInfo",
    "StoreStatus",
    "SuccessCriterion",
    "Tier",
    "TimeRange",
    "Triple",
    "UnlearnPlan",
    "UnlearnReport",
    "UnlearnTarget",
    "Utterance",
    "VJepa2Encoder",
    "Value",
    "VerifyReport",
    "VideoClip",
    "Visibility",
    "Wav2VecBertEncoder",
    "backup",
    "bind_pair",
    "bundle",
    "create_audit_key",
    "import_tribe",
]
