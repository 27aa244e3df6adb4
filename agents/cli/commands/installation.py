"""What this installation has, and which options are in force."""

import importlib.metadata
import platform
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any

import typer

from mnemolog import Config, MnemologError, __version__
from mnemolog.actors.engine.control_log import ControlLog
from mnemolog.cli import output, progress, views
from mnemolog.cli.opening import bare_store
from mnemolog.cli.options import Common
from mnemolog.cli.output import Result
from mnemolog.eventlog.buckets.retention import bucket_kind, retention_of
from mnemolog.projections.cpus import cpu_count
from mnemolog.projections.hdc.devices import Device, onnx_providers
from mnemolog.workers.encoding import multilingual, onnx_encoder, rerankers
from mnemolog.workers.media.encoders import LlamaTextEncoder, VJepa2Encoder, Wav2VecBertEncoder

_REQUIREMENT = re.compile(r"""([\w.-]+).*?(?:extra == ["']([\w-]+)["'])?""")
_FOR_CONTRIBUTORS = ("dev", "bench")
_MODELS = {
    "minilm, the default encoder": onnx_encoder._REPOSITORY,
    "the multilingual encoder (optional)": multilingual._REPOSITORY,
    "the reranker (optional)": rerankers._REPOSITORY,
    "video and images": VJepa2Encoder.default_source,
    "audio": Wav2VecBertEncoder.default_source,
    "text beside media (optional)": LlamaTextEncoder.default_source,
}
_SPACY_MODEL = "en_core_web_sm"
_WEIGHTS = (".onnx", ".safetensors", ".bin")


def config(common: Common) -> Result:
    """Show every option, its value and where that came from.

    --set and --encoder beat MNEMOLOG_NAME in the environment, which beats the --config file.

    \b
    Examples:
      mnemolog config --config mnemolog.toml
      MNEMOLOG_TOMBSTONE_RETENTION=7d mnemolog config --set auto_purge=false
    """
    values, origins = common.config(), dict.fromkeys(Config.model_fields, "default")
    origins.update((setting.name.partition(".")[0], setting.origin) for setting in common.settings())
    document = {name: {"value": _shown(values, name), "from": origin} for name, origin in origins.items()}
    rows = [(name, one["value"], one["from"]) for name, one in document.items()]
    return Result(document, [views.Rows(["Option", "Value", "From"], rows)])


def _shown(values: Config, name: str) -> Any:
    """As it could be written in the file, but without secrets."""
    value = getattr(values, name)
    if value is not None and not Config.model_fields[name].repr:
        return dict.fromkeys(value, "(hidden)") if isinstance(value, Mapping) else "(hidden)"
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        units = {"d": 86_400, "h": 3600, "min": 60}
        unit = next((unit for unit, length in units.items() if seconds and seconds % length == 0), "s")
        return f"{seconds / units.get(unit, 1):.15g}{unit}"
    return sorted(value) if isinstance(value, frozenset) else output.plain(value)


def doctor(
    common: Common,
    store: Annotated[str | None, typer.Argument(metavar="STORE", help="Also try to read this one.")] = None,
) -> Result:
    """Report the kernels, GPU, models and extras found.

    For a store in a bucket, it says what the bucket may keep after a purge.
    It downloads nothing. It fails only if the options, their device or the given store cannot be used.

    \b
    Examples:
      mnemolog doctor
      mnemolog doctor ./memory --json
    """
    with progress.bar("Looking"):
        packages = _packages()
        document: dict[str, Any] = {
            "version": __version__,
            "python": platform.python_version(),
            "platform": platform.platform(),
            "cpus": cpu_count(),
            "packages": packages.pop(""),
            "extras": packages,
            "models": _models(),
        }
        failure = None
        try:
            given = common.config()
            document["options"] = sorted(given.model_fields_set)
            document["kernels"] = _kernels(Device(given.device, given.fallback_to_cpu))
            if store is not None:
                document["store"] = _store(store, common)
        except MnemologError as error:
            failure = error
    return Result({**document, "problem": failure and str(failure)}, _report(document), failure=failure)


def _kernels(device: Device) -> dict[str, Any]:
    return {
        "in_use": device.kernels().name,
        "detail": device.describe(),
        "onnx_on_gpu": len(onnx_providers(device.allows_cuda)) > 1,
    }


def _version(package: str) -> str | None:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return None


def _packages() -> dict[str, dict[str, str | None]]:
    """By extra, the core's under "". Nothing is imported: torch alone would take seconds."""
    found: defaultdict[str, dict[str, str | None]] = defaultdict(dict, {"": {}})
    for line in importlib.metadata.requires("mnemolog") or ():
        if (match := _REQUIREMENT.fullmatch(line)) and match[2] not in _FOR_CONTRIBUTORS:
            found[match[2] or ""][match[1]] = _version(match[1])
    return dict(found)


def _models() -> list[dict[str, Any]]:
    from huggingface_hub import CacheNotFound, scan_cache_dir

    try:
        cached = {
            repository.repo_id
            for repository in scan_cache_dir().repos
            if any(file.file_name.endswith(_WEIGHTS) for one in repository.revisions for file in one.files)
        }
    except (CacheNotFound, OSError, ValueError):
        cached = set()
    on_hub = [{"model": name, "for": use, "found": name in cached} for use, name in _MODELS.items()]
    spacy = {"model": _SPACY_MODEL, "for": "the spacy extractor", "found": _version(_SPACY_MODEL) is not None}
    return [*on_hub, spacy]


def _store(location: str, common: Common) -> dict[str, Any]:
    store = bare_store(location, common)
    encoder = ControlLog(store).current().encoder
    return {
        "location": store.storage.location,
        "partitions": store.partitions,
        "encoder": encoder,
        "after_purge": retention_of(bucket_kind(store.storage.location)),
    }


def _report(found: dict[str, Any]) -> list[views.Part]:
    def versions(packages: dict[str, str | None]) -> str:
        return ", ".join(f"{name} {version or 'missing'}" for name, version in packages.items())

    summary = {
        "Mnemolog": found["version"],
        "Python": f"{found['python']} on {found['platform']}",
    }
    if kernels := found.get("kernels"):
        summary["Kernels"], _, why = kernels["detail"].partition("; no GPU is used: ")
        summary.update({"GPU": f"none is used: {why}"} if why else {})
        summary["ONNX models"] = "on CUDA, except quantized ones" if kernels["onnx_on_gpu"] else "on the CPU"
    if "options" in found:
        summary["Options set"] = ", ".join(found["options"]) or "none"
    if store := found.get("store"):
        summary["Store"] = f"{store['location']}, encoded with {store['encoder'] or 'nothing yet'}"
        summary.update({"After a purge": store["after_purge"]} if store["after_purge"] else {})
    extras = [
        (name, "found" if all(packages.values()) else f'pip install ".[{name}]"', versions(packages))
        for name, packages in found["extras"].items()
    ]
    absent = {True: "not installed", False: "not downloaded yet"}
    models = [
        (one["model"], "found" if one["found"] else absent[one["model"] == _SPACY_MODEL], one["for"])
        for one in found["models"]
    ]
    return [
        summary,
        "",
        views.Rows(["Extra", "State", "Packages"], extras),
        "",
        views.Rows(["Model", "State", "For"], models),
        "",
        f"Core packages: {versions(found['packages'])}",
    ]
