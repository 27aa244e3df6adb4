"""`CogDBConfig`, and the options of `Memory.open` that it stands for."""

from dataclasses import dataclass
from typing import Any

from mnemolog.api.opening import StorePath
from mnemolog.eventlog import checks

MINILM_DIMENSIONS = 384
_MOST = 100_000_000


@dataclass
class CogDBConfig:
    db_path: StorePath = "./cogdb_data"
    embedding_model: str = "all-MiniLM-L6-v2"
    embedding_dim: int = MINILM_DIMENSIONS
    default_token_budget: int = 1000
    l0_token_budget: int = 50
    l1_token_budget: int = 200
    l2_token_budget: int = 500
    decay_half_life_hours: float = 168.0
    consolidation_threshold: int = 10
    contradiction_check: bool = True
    max_results_per_store: int = 20
    hnsw_blend_alpha: float = 0.2
    max_procedures_per_query: int = 1
    strict_metadata_validation: bool = True
    default_agent_id: str = "default"
    use_llm_consolidation: bool = False

    def __post_init__(self) -> None:
        for name in (
            "embedding_dim",
            "default_token_budget",
            "consolidation_threshold",
            "max_results_per_store",
        ):
            checks.integer(getattr(self, name), name, 1, _MOST)
        for name in ("l0_token_budget", "l1_token_budget", "l2_token_budget", "max_procedures_per_query"):
            checks.integer(getattr(self, name), name, 0, _MOST)
        for name in ("contradiction_check", "strict_metadata_validation", "use_llm_consolidation"):
            checks.flag(getattr(self, name), name)
        checks.number(self.decay_half_life_hours, "decay_half_life_hours", 1e-6, 1e6)
        checks.fraction(self.hnsw_blend_alpha, "hnsw_blend_alpha")
        checks.label(self.embedding_model, "embedding_model")
        checks.label(self.default_agent_id, "default_agent_id")


def native_options(config: CogDBConfig) -> dict[str, Any]:
    model = config.embedding_model
    return {
        "encoder": "minilm" if model.removeprefix("sentence-transformers/") == "all-MiniLM-L6-v2" else model,
        "extractor": "llm" if config.use_llm_consolidation else "rules",
        "strict_metadata": config.strict_metadata_validation,
    }
