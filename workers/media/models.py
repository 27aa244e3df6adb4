"""Finding a model's files, hashing them, and running them on torch or onnxruntime."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mnemolog.eventlog import diagnostics
from mnemolog.eventlog.errors import EncoderError
from mnemolog.eventlog.extras import require
from mnemolog.projections.columns import Array
from mnemolog.projections.cpus import cpu_count
from mnemolog.workers.encoding import tokens

HUB = "https://huggingface.co/"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SMALL_FILES = ("config.json", "preprocessor_config.json", "video_preprocessor_config.json", "tokenizer.json")
_EXPORTS = ("model.onnx", "onnx/model.onnx")
_OUTPUT = "last_hidden_state"

Network = Callable[[dict[str, Array]], Array]  # a batch of one, to its tokens' states


class EncoderBackend(StrEnum):
    """The library that runs a multimodal encoder."""

    Onnx = "onnx"  # a folder's ONNX export where it has one, and torch otherwise
    Torch = "torch"
    Candle = "candle"  # agidb's name for the backend that needs no export


@dataclass(frozen=True, slots=True)
class GpuConfig:
    """Where the media encoders run, if not on the store's `device`."""

    use_metal: bool = False
    use_cuda: bool = False
    fallback_to_cpu: bool = True  # with a warning


class ModelFiles(NamedTuple):
    folder: Path
    weights: list[Path]  # an export comes before the files that hold its tensors

    @property
    def is_export(self) -> bool:
        return self.weights[0].suffix == ".onnx"

    def weight_sha(self) -> str:
        """The SHA-256 of the weights file or, if there are several, of their digests, one to a line."""
        digests = [_sha256(path) for path in self.weights]
        return digests[0] if len(digests) == 1 else hashlib.sha256("\n".join(digests).encode()).hexdigest()

    def settings_sha(self) -> list[str]:
        return [_sha256(path) for name in _SMALL_FILES if (path := self.folder / name).is_file()]

    def settings(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise EncoderError(f"cannot read the model's {name} in {self.folder}: {error}") from None


def is_hub_name(source: str) -> bool:
    return bool(_HUB_NAME.fullmatch(source)) and not source.endswith(".onnx")


def find(source: str, backend: EncoderBackend, *needed: str) -> ModelFiles:
    """`source` is a name on the hub, or an absolute path. `needed` are files beside the weights."""
    if is_hub_name(source):
        return _fetched(source, *needed)
    path = Path(source)
    if path.suffix == ".onnx" and path.is_file():
        return _export(path)
    exports = [path / name for name in _EXPORTS if (path / name).is_file()]
    if exports and backend == EncoderBackend.Onnx:
        return _export(exports[0])
    if not (weights := sorted(path.glob("model*.safetensors"))):
        wanted = "model.safetensors" + (" or model.onnx" if backend == EncoderBackend.Onnx else "")
        raise EncoderError(f"{path} holds no model: it needs config.json and {wanted}")
    return ModelFiles(path, weights)


def network(files: ModelFiles, gpu: GpuConfig | None, **fixed: Any) -> Network:
    """Without `gpu`, it runs on CUDA where that is present. `fixed` are more arguments for a torch model."""
    return _onnx(files, gpu) if files.is_export else _torch(files, gpu, fixed)


def tokenizer(file: Path) -> Any:
    """A tokenizer that does not pad, truncate or cache words."""
    from tokenizers import Tokenizer

    try:
        loaded = Tokenizer.from_file(str(file))
    except Exception as error:
        raise EncoderError(f"cannot load the tokenizer {file}: {error}") from error
    return tokens.plain(loaded)


def _export(path: Path) -> ModelFiles:
    folder = path.parent if (path.parent / "config.json").is_file() else path.parent.parent
    if not (folder / "config.json").is_file():
        raise EncoderError(f"{path} needs the model's config.json and other settings beside it")
    tensors = (other for other in path.parent.iterdir() if other != path and other.name.startswith(path.name))
    return ModelFiles(folder, [path, *sorted(tensors)])


def _fetched(name: str, *needed: str) -> ModelFiles:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, "config.json")
    if isinstance(cached, str) and _is_whole(Path(cached).parent, needed):
        return find(str(Path(cached).parent), EncoderBackend.Torch)
    diagnostics.info("downloading", model=name)
    try:
        folder = snapshot_download(name, allow_patterns=[*_SMALL_FILES, "model*.safetensors*"])
    except Exception as error:
        raise EncoderError(
            f"cannot download the model {name} from huggingface.co ({type(error).__name__}). If it is gated, "
            "log in with `hf auth login`; or name a folder that has a copy"
        ) from error
    return find(str(folder), EncoderBackend.Torch)


def _is_whole(folder: Path, needed: tuple[str, ...]) -> bool:
    """An interrupted download leaves only some shards, and another program fetches only what it uses."""
    if not all((folder / name).is_file() for name in needed):
        return False
    names = [path.stem for path in folder.glob("model*.safetensors")]
    return names == ["model"] or (bool(names) and names[0].endswith(f"-of-{len(names):05d}"))


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise EncoderError(f"cannot read {path}: {error.strerror}") from error


def _accelerator(
    gpu: GpuConfig | None, has_cuda: Callable[[], bool], has_metal: Callable[[], bool]
) -> str | None:
    if gpu is None:
        return "cuda" if has_cuda() else None
    if gpu.use_cuda and has_cuda():
        return "cuda"
    if gpu.use_metal and has_metal():
        return "mps"
    if gpu.use_cuda or gpu.use_metal:
        wanted = "CUDA" if gpu.use_cuda else "Metal"
        if not gpu.fallback_to_cpu:
            raise EncoderError(f"the model was told to use {wanted}, which is not available to it")
        diagnostics.warning("model_on_cpu", wanted=wanted)
    return None


def _torch(files: ModelFiles, gpu: GpuConfig | None, fixed: dict[str, Any]) -> Network:
    torch, transformers = require("torch", "multimodal"), require("transformers", "multimodal")
    device = _accelerator(gpu, torch.cuda.is_available, torch.backends.mps.is_available) or "cpu"
    if torch.get_num_threads() > cpu_count():  # it counts the machine's cores
        torch.set_num_threads(cpu_count())
    logging = transformers.utils.logging
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        model, report = transformers.AutoModel.from_pretrained(
            files.folder,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    finally:
        if had_bars:
            logging.enable_progress_bar()
    if missing := sorted(report["missing_keys"]):  # transformers would fill them in at random
        raise EncoderError(f"the weights in {files.folder} lack {missing[0]}")
    model.eval().to(device)

    def run(inputs: dict[str, Array]) -> Array:
        with torch.inference_mode():
            tensors = {name: torch.from_numpy(value).to(device) for name, value in inputs.items()}
            return np.asarray(model(**tensors, **fixed)[_OUTPUT][0].cpu().numpy())

    return run


def _onnx(files: ModelFiles, gpu: GpuConfig | None) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    providers = {"cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}
    here = onnxruntime.get_available_providers()
    device = _accelerator(gpu, lambda: providers["cuda"] in here, lambda: providers["mps"] in here)
    options = onnxruntime.SessionOptions()
    if cpu_count() < (os.cpu_count() or 1):  # by default it takes a thread for each of the machine's cores
        options.intra_op_num_threads = cpu_count()
    session = onnxruntime.InferenceSession(
        str(files.weights[0]),
        options,
        providers=[*([providers[device]] if device else []), "CPUExecutionProvider"],
    )
    names, outputs = [given.name for given in session.get_inputs()], [o.name for o in session.get_outputs()]
    if _OUTPUT not in outputs and "logits" in outputs:
        raise EncoderError(f"{files.weights[0]} gives logits; export the model for feature extraction")

    def run(inputs: dict[str, Array]) -> Array:
        if unknown := set(names) - set(inputs):
            raise EncoderError(
                f"{files.weights[0]} wants {min(unknown)}; its inputs may be {', '.join(inputs)}"
            )
        feed = {name: inputs[name] for name in names}
        return np.asarray(session.run([_OUTPUT if _OUTPUT in outputs else outputs[0]], feed)[0][0])

    return run
