"""Engramia's `Memory`, on a Mnemolog store."""

from mnemolog.compat.engramia.exceptions import EngramiaError, ProviderError, StorageError, ValidationError
from mnemolog.compat.engramia.memory import Memory
from mnemolog.compat.engramia.providers import EmbeddingProvider, LLMProvider
from mnemolog.compat.engramia.types import (
    EvalResult,
    EvolutionResult,
    FailureCluster,
    LearnResult,
    Match,
    Metrics,
    Pattern,
    Pipeline,
    Stage,
)

__all__ = [
    "EmbeddingProvider",
    "EngramiaError",
    "EvalResult",
    "EvolutionResult",
    "FailureCluster",
    "LLMProvider",
    "LearnResult",
    "Match",
    "Memory",
    "Metrics",
    "Pattern",
    "Pipeline",
    "ProviderError",
    "Stage",
    "StorageError",
    "ValidationError",
]
