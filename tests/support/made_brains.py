"""Made-up BAMS data sets, with a signal planted in them."""

import csv

import numpy as np

TR, LAG_ROWS = 1.5, 3
NETWORKS = ["default_mode", "visual", "auditory", "language", "dorsal_attention", "frontoparietal"]
TOPICS = [
    ["harbour", "ferry", "anchor", "tide"],
    ["oven", "flour", "yeast", "crust"],
    ["violin", "rosin", "chord", "tempo"],
    ["glacier", "crampon", "summit", "rope"],
]


def smooth_noise(rng, rows, columns):
    """With the slow drift of a real recording."""
    white = rng.normal(size=(rows + 3, columns))
    return sum(white[start : start + rows] for start in range(4)) / 2


def write_stimulus(folder, texts):
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "stimulus.csv", "w", newline="") as file:
        rows = [(step * TR + 0.1, step * TR + 1, text) for step, text in enumerate(texts)]
        csv.writer(file).writerows([("onset_s", "offset_s", "text"), *rows])


def write_movie(folder, texts, mean, networks, **arrays):
    write_stimulus(folder, texts)
    with open(folder / "parcels.csv", "w", newline="") as file:
        csv.writer(file).writerows([("index", "network"), *enumerate(networks)])
    np.savez(folder / "responses.npz", **{"mean": mean, "tr": TR, **arrays})
    return folder


def topics(seed, steps):
    """The topic of each step. It changes every few."""
    return np.random.default_rng(seed).integers(len(TOPICS), size=steps).repeat(3)[:steps]


def story(seed, steps):
    rng = np.random.default_rng([seed, 1])
    return [" ".join(rng.permutation(TOPICS[topic])[: rng.integers(2, 5)]) for topic in topics(seed, steps)]


def planted(folder, seed=0, steps=72, networks=NETWORKS, driven=NETWORKS, lag_rows=LAG_ROWS, **arrays):
    """In the `driven` networks each topic has a pattern of its own, which shows after the lag."""
    rng, labels = np.random.default_rng([seed, 2]), np.repeat(networks, 8)
    signal = np.zeros((steps + lag_rows, len(labels)))
    signal[lag_rows:] = rng.normal(size=(len(TOPICS), len(labels)))[topics(seed, steps)] * np.isin(
        labels, driven
    )
    half_a, half_b = (signal + 0.5 * smooth_noise(rng, *signal.shape) for _ in range(2))
    arrays = {"half_a": half_a, "half_b": half_b, "ground_truth": "made up", **arrays}
    return write_movie(folder, story(seed, steps), (half_a + half_b) / 2, labels, **arrays)


def startling(folder, steps=120, responsive=True):
    """A hum of small changes, with news now and then. A responsive brain jumps at the news."""
    rng = np.random.default_rng(3)
    news = rng.random(steps) < 0.12
    texts = [
        f"thing{step} place{step} deed{step}" if new else f"the old mill wheel turns slowly round, turn{step}"
        for step, new in enumerate(news)
    ]
    mean = rng.normal(size=(steps + LAG_ROWS, 24))
    mean[LAG_ROWS:] *= 1 + 4 * (news if responsive else rng.permutation(news))[:, None]
    return write_movie(folder, texts, mean, ["default_mode"] * 24)


def changed(folder, **arrays):
    """Replace arrays of a movie's responses. None removes one."""
    with np.load(folder / "responses.npz") as old:
        merged = {**old, **arrays}
    np.savez(folder / "responses.npz", **{name: value for name, value in merged.items() if value is not None})
