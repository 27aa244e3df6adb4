"""A data set's folder: one movie, or a folder for each. docs/guides/bams.md has the format."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mnemolog.eventlog import checks
from mnemolog.eventlog.errors import BamsError
from mnemolog.projections.columns import Array
from mnemolog.workers.bams import tables
from mnemolog.workers.bams.records import BamsConfig, CorticalNetwork
from mnemolog.workers.bams.stimulus import TOLERANCE, Stimulus, StimulusStream
from mnemolog.workers.media.clips import AudioClip, VideoClip

RESPONSES, PARCELS, STIMULUS = "responses.npz", "parcels.csv", "stimulus.csv"
DEFAULT_LAG_SECONDS = 4.5
_LEAST_PARCELS = 3  # over two, Pearson's r is always 1 or -1


@dataclass(frozen=True, slots=True)
class Movie:
    name: str
    stimulus: Stimulus
    responses: Array  # (the mean, then any two halves; samples; parcels), z-scored; NaN where unsampled
    parcels: dict[CorticalNetwork, Array]  # columns, for the networks that are present
    tr: float
    lag: float
    ground_truth: str
    tribe_version: str | None
    tribe_weights_sha: str | None
    digest: str

    def stream(self, window_seconds: float) -> StimulusStream:
        """The stimulus, as far as the recording has the response to it."""
        if window_seconds < self.tr - TOLERANCE:
            raise BamsError(f"{self.name} has a sample every {self.tr:g} s, so a window cannot be shorter")
        until = self.responses.shape[1] * self.tr - self.lag
        return StimulusStream(self.name, self.stimulus, self.tr, window_seconds, until)

    def samples_of(self, stream: StimulusStream) -> list[slice]:
        """The rows that answer each window: those within it, moved by the lag."""
        edges = np.stack([stream.ends - stream.window_seconds, stream.ends], axis=1).clip(0) + self.lag
        return [slice(*pair) for pair in np.ceil(edges / self.tr - TOLERANCE).astype(int).tolist()]


def load(config: BamsConfig) -> list[Movie]:
    root = checks.path_of(config.stimulus_dataset_root, "the data set")
    if not root.is_dir():
        raise BamsError(f"there is no data set at {root}: it is not a folder")
    files = [root / RESPONSES] if (root / RESPONSES).exists() else sorted(root.glob(f"*/{RESPONSES}"))
    if not (folders := {file.parent.name: file.parent for file in files}):
        raise BamsError(f"{root} is not a data set: neither it nor a folder in it has {RESPONSES}")
    for name in config.movies or ():
        if name not in list(folders):
            raise BamsError(f"{root} has no movie {name!r:.60}; it has {', '.join(folders)}")
    return [_movie(folders[name], root, config) for name in dict.fromkeys(config.movies or folders)]


def ground_truth(movies: list[Movie]) -> str:
    return "; ".join(f"{movie.name}: {movie.ground_truth}" for movie in movies)


def joined(values: list[str | None]) -> str | None:
    return ", ".join(dict.fromkeys(filter(None, values))) or None


def _movie(folder: Path, root: Path, config: BamsConfig) -> Movie:
    path = folder / RESPONSES
    if not isinstance(arrays := tables.arrays(path), dict):
        raise BamsError(f"{path} is one array; save `mean` and `tr` with numpy.savez")

    def scalar(name: str, kinds: str) -> Any:
        if name in arrays and (arrays[name].size != 1 or arrays[name].dtype.kind not in kinds):
            raise BamsError(f"{path}: {name} must be {'one text' if kinds == 'U' else 'one number'}")
        return arrays[name].item() if name in arrays else None

    if not 0.001 <= (tr := scalar("tr", "fiu") or 0) <= 600:
        raise BamsError(f"{path} needs tr, the seconds from one sample to the next")
    lag = config.lag_seconds
    if lag is None:
        lag = 0 if scalar("lag_removed", "biu") else scalar("suggested_lag_s", "fiu")
    if not 0 <= (lag := DEFAULT_LAG_SECONDS if lag is None else lag) <= 60:
        raise BamsError(f"{path}: suggested_lag_s must be from 0 to 60")
    responses = _z_scored(_stacked(arrays, path))
    table = folder / PARCELS if (folder / PARCELS).exists() else root / PARCELS
    stimulus, subjects = _stimulus(folder, config.use_media), scalar("n_subjects", "iu")
    media = [Path(clip.source.label) for clip in (stimulus.video, stimulus.audio) if clip is not None]
    described = f"mean response of {subjects} subjects" if subjects else "responses of unstated origin"
    return Movie(
        name=folder.name.encode(errors="backslashreplace").decode(),
        stimulus=stimulus,
        responses=responses,
        parcels=_parcels(table, responses, config),
        tr=float(tr),
        lag=float(lag),
        ground_truth=scalar("ground_truth", "U") or described,
        tribe_version=scalar("tribe_version", "U"),
        tribe_weights_sha=scalar("tribe_weights_sha", "U"),
        digest=_digest(path, table, folder / STIMULUS, *media),
    )


def _stacked(arrays: dict[str, Array], path: Path) -> Array:
    names = ["mean", *(("half_a", "half_b") if {"half_a", "half_b"} & arrays.keys() else ())]
    for name in names:
        if name not in arrays:
            raise BamsError(f"{path} lacks the array {name!r}")
        array = arrays[name]
        if array.dtype.kind not in "fiu" or array.ndim != 2 or array.shape != arrays["mean"].shape:
            raise BamsError(f"{path}: {name} must be numbers, with mean's shape of (samples, parcels)")
    stacked = np.stack([arrays[name] for name in names]).astype(np.float64)
    missing = np.isnan(stacked)
    unsampled, uncovered = missing.all(axis=2).any(axis=0), missing.all(axis=1).any(axis=0)
    if unsampled.all() or not np.isfinite(stacked[:, ~unsampled][:, :, ~uncovered]).all():
        raise BamsError(f"{path} is empty, or has NaN or infinity; only a whole row or column may be NaN")
    stacked[:, :, uncovered] = 0
    stacked[:, unsampled] = np.nan
    return stacked


def _z_scored(responses: Array) -> Array:
    """A flat parcel becomes zeros."""
    flat = np.nanmax(responses, axis=1, keepdims=True) == np.nanmin(responses, axis=1, keepdims=True)
    spread = np.where(flat, np.inf, np.nanstd(responses, axis=1, keepdims=True))
    return np.asarray((responses - np.nanmean(responses, axis=1, keepdims=True)) / spread, np.float32)


def network_named(text: str) -> str:
    """The names "Default mode" and "DefaultMode" are both `default_mode`. Any other stays as it is."""
    letters = "".join(filter(str.isalpha, text)).lower()
    return next((network.value for network in CorticalNetwork if network.name.lower() == letters), text)


def _parcels(table: Path, responses: Array, config: BamsConfig) -> dict[CorticalNetwork, Array]:
    labels = np.array(
        [network_named(row["network"]) for row in tables.in_order(table, "index", responses.shape[2])]
    )
    varying = (np.nan_to_num(responses) != 0).any(axis=1).all(axis=0)
    wanted = networks_of(config)
    columns = {network: np.flatnonzero((labels == network.value) & varying) for network in wanted}
    if not (present := {network: own for network, own in columns.items() if len(own) >= _LEAST_PARCELS}):
        raise BamsError(
            f"{table} gives {_LEAST_PARCELS} parcels with a signal to none of: {', '.join(wanted)}"
        )
    return present


def networks_of(config: BamsConfig) -> list[CorticalNetwork]:
    named = [checks.member(network, "a network", CorticalNetwork) for network in config.networks or ()]
    return [network for network in CorticalNetwork if network in named or not named]


def _stimulus(folder: Path, use_media: bool) -> Stimulus:
    found = {name: sorted(folder.glob(f"{name}.*")) if use_media else [] for name in ("video", "audio")}
    for name, files in found.items():
        if len(files) > 1:
            raise BamsError(f"{folder} has more than one {name} file: {', '.join(f.name for f in files)}")
    video = VideoClip.from_file(found["video"][0]) if found["video"] else None
    audio = AudioClip.from_file(found["audio"][0]) if found["audio"] else None
    path, timed = folder / STIMULUS, []
    if path.exists() or not (video or audio):
        lines = tables.lines(path, "onset_s", "text")
        timed = [(line.seconds("onset_s"), text) for line in lines if (text := line.fields["text"].strip())]
    if not (timed or video or audio):
        raise BamsError(f"{path} has no text")
    timed.sort(key=lambda pair: pair[0])
    return Stimulus([onset for onset, _ in timed], [text for _, text in timed], video, audio)


def _digest(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in filter(Path.exists, paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
