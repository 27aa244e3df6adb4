"""CogDB's `CognitiveDB`, on a Mnemolog store. Each agent is a scope."""

from mnemolog.compat.cogdb.core import CognitiveDB
from mnemolog.compat.cogdb.models import (
    ContextResponse,
    MemoryScope,
    MemoryType,
    MemoryUnit,
    ProcedureStep,
    ProcedureTemplate,
    RecallQuery,
    SemanticTriple,
)
from mnemolog.compat.cogdb.schema import FieldSchema, MetadataSchema, SchemaValidationError
from mnemolog.compat.cogdb.stores import EpisodicStore, ProceduralStore, SemanticStore
from mnemolog.compat.cogdb.utils.config import CogDBConfig

__all__ = [
    "CogDBConfig",
    "CognitiveDB",
    "ContextResponse",
    "EpisodicStore",
    "FieldSchema",
    "MemoryScope",
    "MemoryType",
    "MemoryUnit",
    "MetadataSchema",
    "ProceduralStore",
    "ProcedureStep",
    "ProcedureTemplate",
    "RecallQuery",
    "SchemaValidationError",
    "SemanticStore",
    "SemanticTriple",
]
