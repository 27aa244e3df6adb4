"""The options that a store keeps, so that a handle which omits one does not store or erase differently."""

from datetime import timedelta
from typing import Any

from mnemolog.actors.config import Config
from mnemolog.eventlog import events, times
from mnemolog.eventlog.errors import SchemaMismatchError
from mnemolog.projections.control import Control

OPTIONS = (
    "tombstone_retention",
    "auto_purge",
    "max_episode_signatures",
    "multi_valued_predicates",
    "working_memory_ttl",
    "consolidation_interval",
    "consolidation_min_evidence",
    "belief_promotion_threshold",
    "atom_decay_after",
    "self_vector_alpha",
)
_DEFAULTS = {name: Config.model_fields[name].default for name in OPTIONS}


def in_force(config: Config, control: Control) -> Config:
    """The config, with the values that the store has logged in place of its own."""
    return config.model_copy(update=_stored(control)) if control.policy else config


def given(config: Config) -> dict[str, Any]:
    """The policy options that the caller set."""
    return {name: getattr(config, name) for name in OPTIONS if name in config.model_fields_set}


def without(config: Config) -> Config:
    """The config with no policy option set."""
    return Config(**{name: getattr(config, name) for name in config.model_fields_set.difference(OPTIONS)})


def changes(config: Config, control: Control) -> list[events.Event]:
    """The event that gives the store the caller's values, unless it has them."""
    current = {**_DEFAULTS, **_stored(control)}
    new = {name: _to_json(value) for name, value in given(config).items() if value != current[name]}
    return [events.PolicyChanged(new)] if new else []


def _stored(control: Control) -> dict[str, Any]:
    return {name: _from_json(name, value) for name, value in control.policy.items()}


def _to_json(value: Any) -> Any:
    if isinstance(value, timedelta):
        return times.duration_micros(value)
    return sorted(value) if isinstance(value, frozenset) else value


def _from_json(name: str, value: Any) -> Any:
    if name not in _DEFAULTS:
        raise SchemaMismatchError(
            f"the store keeps the option {name!r:.60}, which this release does not know; upgrade Mnemolog"
        )
    if isinstance(_DEFAULTS[name], timedelta) and value is not None:
        return timedelta(microseconds=value)
    return frozenset(value) if isinstance(value, list) else value
