"""The options of `Memory.open`. Those that shape state are logged in the events that they apply to."""

import difflib
from collections.abc import Callable, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ByteSize,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictBool,
    ValidationError,
)

from mnemolog.eventlog import checks
from mnemolog.eventlog.credentials import StorageOptions, redacted
from mnemolog.eventlog.errors import InvalidInputError
from mnemolog.eventlog.store import MAX_PARTITIONS
from mnemolog.projections.hdc.devices import Device
from mnemolog.projections.mind.calibration import BrainCalibration
from mnemolog.workers.llm import LlmProvider
from mnemolog.workers.media.models import EncoderBackend, GpuConfig

Fraction = Annotated[float, Field(ge=0, le=1, strict=True, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1, strict=True)]
Duration = Annotated[timedelta, Field(ge=timedelta(0), le=timedelta(days=36_500))]
Period = Annotated[Duration, Field(gt=timedelta(0))]
Workers = Annotated[Count, Field(le=1024)]
Role = Literal["partition", "encoder", "extraction", "consolidation", "bams"]


class Config(BaseModel):
    """Durations are `timedelta`s or seconds. docs/reference/configuration.md says what each option does."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, hide_input_in_errors=True
    )

    runtime: Literal["local", "ray"] = "local"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    fallback_to_cpu: StrictBool = False
    encoder: Any = None
    reranker: Any = None
    video_encoder: Any = None
    audio_encoder: Any = None
    text_encoder: Any = None
    backend: EncoderBackend = EncoderBackend.Onnx
    gpu_acceleration: GpuConfig | None = None
    extractor: Any = "auto"
    llm: LlmProvider | None = None
    tokenizer: Any = None
    strict_metadata: StrictBool = True
    background: StrictBool = True
    read_only: StrictBool = False
    clock: Literal["simulated"] | Callable[[], Any] | None = None
    partitions: Annotated[Count, Field(le=MAX_PARTITIONS)] | None = None
    compact_after_segments: Annotated[Count, Field(ge=2)] = 64
    snapshot_after_events: Count | None = 4096
    max_episode_signatures: Count = 10_000_000
    encode_wait: Duration = timedelta(seconds=5)
    tombstone_retention: Duration = timedelta(days=30)
    auto_purge: StrictBool = True
    enable_signed_audit: StrictBool = False
    audit_key: Path | None = None
    principal: str | None = None
    multi_valued_predicates: frozenset[str] = frozenset()
    similarity_threshold_tier_b: Fraction = 0.6
    similarity_threshold_tier_c: Fraction = 0.3
    similarity_threshold_tier_d: Fraction = 0.0
    default_goal_bias_weight: Fraction = 0.3
    consolidation_interval: Period | None = timedelta(minutes=5)
    consolidation_min_evidence: Count = 3
    belief_promotion_threshold: Count = 5
    atom_decay_after: Period = timedelta(days=90)
    track_access: StrictBool = True
    self_vector_alpha: Annotated[Fraction, Field(gt=0)] = 0.05
    sensory_buffer_capacity: Count = 1000
    sensory_buffer_duration: Period = timedelta(seconds=60)
    surprise_threshold: Fraction = 0.4
    brain_calibration: BrainCalibration | None = None
    bams_dataset: Path | None = None
    working_memory_ttl: Period = timedelta(hours=1)
    # Checked by `storage_at`: an error from here would quote the secrets in it.
    storage_options: Annotated[
        Any,
        Field(repr=False),
        AfterValidator(lambda value: StorageOptions(value) if isinstance(value, Mapping) else value),
        PlainSerializer(redacted, when_used="json-unless-none"),
    ] = None
    ray_address: str | None = None
    partition_actors: Annotated[Count, Field(le=MAX_PARTITIONS)] = 2
    encoder_workers: Workers = 1
    extraction_workers: Workers = 1
    consolidation_workers: Annotated[int, Field(ge=0, le=1024, strict=True)] = 0
    bams_workers: Workers = 1
    worker_gpus: dict[Role, Annotated[float, Field(ge=0, le=64, strict=True)]] = {}
    actor_timeout: Period = timedelta(seconds=60)
    actor_idle_timeout: Period = timedelta(minutes=30)
    memory_budget: ByteSize = ByteSize(2 << 30)
    max_pending_calls: Count = 100_000
    overload_wait: Duration = timedelta(seconds=30)

    def __init__(self, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise InvalidInputError(_explain(error.errors()[0])) from None
        checks.optional_label(self.principal, "principal")
        if self.ray_address is not None and self.runtime != "ray":
            raise InvalidInputError('ray_address needs runtime="ray"')
        if self.audit_key is not None and not self.enable_signed_audit:
            raise InvalidInputError("audit_key needs enable_signed_audit=True")

    @property
    def compute(self) -> Device:
        """The device that searches run on, and whether they may fall back to the CPU."""
        return Device(self.device, self.fallback_to_cpu)

    @property
    def purges_when_due(self) -> bool:
        """Whether an unlearn is purged automatically when its restore window ends."""
        return self.auto_purge and self.background

    def changed(self, **options: Any) -> "Config":
        """A copy with these options replaced."""
        return Config(**{**{name: getattr(self, name) for name in self.model_fields_set}, **options})


def _explain(problem: Mapping[str, Any]) -> str:
    name = str(problem["loc"][0])
    if name == "clock":  # pydantic names only the first of a union's members
        return f'option clock={problem["input"]!r:.60} is invalid: should be "simulated" or a function'
    if problem["type"] != "extra_forbidden":
        given = "" if name == "llm" else f"={problem['input']!r:.60}"  # it may hold a key
        return f"option {name}{given} is invalid: {problem['msg'].removeprefix('Input ')}"
    close = difflib.get_close_matches(name, Config.model_fields, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"the options are {', '.join(Config.model_fields)}"
    return f"unknown option {name!r}; {hint}"
