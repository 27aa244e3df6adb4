"""Reading data sets, importing TRIBE's predictions, and what is refused."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_brains import NETWORKS, TOPICS, changed, planted, write_stimulus

from mnemolog import BamsBenchmark, BamsConfig, BamsError, InvalidInputError, import_tribe


def raw(folder, **options):
    return (
        BamsBenchmark(BamsConfig(folder, **options), encoder="lexical").run_full_suite(["raw"]).systems["raw"]
    )


def test_movies_are_averaged_over_the_networks_that_they_have(tmp_path):
    planted(tmp_path / "one", 1, networks=["visual", "language"])
    planted(
        tmp_path / "two", 2, steps=60, networks=["Visual", "Default Mode", "cerebellum"], driven=["Visual"]
    )
    score = raw(tmp_path)
    one, two = score.per_movie["one"], score.per_movie["two"]
    assert score.per_network == pytest.approx(
        {
            "default_mode": two["default_mode"],
            "visual": (one["visual"] + two["visual"]) / 2,
            "language": one["language"],
        }
    )
    assert score.absent_networks == ["auditory", "dorsal_attention", "frontoparietal"]
    assert (score.ground_truth, score.tribe_version) == ("one: made up; two: made up", None)
    assert score.p_value < 1 / 72  # which neither movie could reach alone
    assert raw(tmp_path, movies=["two"], networks=["visual"]).overall == pytest.approx(two["visual"])


def test_movies_may_share_one_table_of_parcels(tmp_path, movie):
    before = raw(tmp_path).overall
    shutil.move(movie / "parcels.csv", tmp_path)
    assert raw(tmp_path).overall == before


def test_parcels_without_a_signal_and_samples_that_are_missing_are_left_out(movie):
    with np.load(movie / "responses.npz") as arrays:
        mean = arrays["mean"]
    mean[:, 8:11], mean[:, 11:14], mean[30:40] = np.nan, 0.1, np.nan
    changed(movie, mean=mean, half_a=None, half_b=None, ground_truth=None, n_subjects=9)
    score = raw(movie)
    assert (score.absent_networks, score.noise_ceiling) == (["visual"], None)
    assert score.ground_truth == "tale: mean response of 9 subjects"
    assert score.overall > 0.6


def test_a_window_has_the_words_that_begin_in_it(movie):
    (movie / "stimulus.csv").write_text('onset_s,text\n9,"c, d"\n3,a\n4.4,b\n8,\n100,z\n')
    shown = []

    class Watcher:
        def name(self):
            return "watcher"

        async def replay_stimulus(self, stream):
            shown.extend((window.start, window.end, window.text) for window in stream)
            return range(len(stream))

    BamsBenchmark(movie).run_single_movie("tale", Watcher())
    assert shown[:5] == [
        (0, 4.5, "a b"),
        (0, 6, "a b"),
        (1.5, 7.5, "a b"),
        (3, 9, "a b"),
        (4.5, 10.5, "c, d"),
    ]
    assert shown[-2:] == [(93, 99, ""), (94.5, 100.5, "z")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mean": None}, "lacks the array 'mean'"),
        ({"half_b": None}, "lacks the array 'half_b'"),
        ({"half_a": np.zeros((3, 3))}, "half_a must be numbers, with mean's shape"),
        ({"mean": np.array(["a"])}, "mean must be numbers"),
        ({"mean": np.where(np.eye(75, 48), np.nan, 1)}, "only a whole row or column"),
        ({"mean": np.ones((75, 48))}, "3 parcels with a signal to none"),
        ({"mean": np.arange(75)[:, None] * np.ones(48)}, "all have the same signal"),
        ({"tr": None}, "needs tr"),
        ({"tr": np.nan}, "needs tr"),
        ({"tr": [1, 2]}, "tr must be one number"),
        ({"tr": 0.2}, "too short"),
        ({"tr": 10}, "a window cannot be shorter"),
        ({"suggested_lag_s": -1}, "from 0 to 60"),
        ({"ground_truth": np.array([{}])}, "plain arrays"),
    ],
)
def test_bad_responses(movie, change, cause):
    changed(movie, **change)
    with pytest.raises(BamsError, match=cause):
        raw(movie)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("responses.npz", None, "is not a data set"),
        ("responses.npz", b"PK\3\4", "not a NumPy file"),
        ("responses.npz", b"", "not a NumPy file"),
        ("parcels.csv", None, "cannot read"),
        ("parcels.csv", b"index,network\n0,visual\n", "one line for each index from 0 to 47"),
        ("stimulus.csv", None, "cannot read"),
        ("stimulus.csv", b"start,text\n", "lacks the column 'onset_s'"),
        ("stimulus.csv", b"onset_s,text\n", "has no text"),
        ("stimulus.csv", b"onset_s,text\n1,a\nsoon,b\n", "line 3: onset_s must be seconds"),
        ("stimulus.csv", b"onset_s,text\n1,well, then\n", "line 2: .*quote any comma"),
        ("stimulus.csv", b"onset_s,text\n1,\xff\n", "UTF-8"),
        ("stimulus.csv", b"onset_s,text\n15000,late\n", "too short"),
        ("stimulus.csv", b"onset_s,text\n1,same\n99,same\n", "equally far apart"),
    ],
)
def test_bad_files(movie, name, content, cause):
    (movie / name).unlink()
    if content is not None:
        (movie / name).write_bytes(content)
    with pytest.raises(BamsError, match=cause):
        raw(movie)


@given(text=st.text('019.,-e"\n\0a', max_size=12))
def test_any_stimulus_is_read_or_refused(movie, text):
    (movie / "stimulus.csv").write_text(f"onset_s,text\n{text}\n100,end\n")
    try:
        assert BamsBenchmark(movie).movies == ["tale"]
    except BamsError as error:
        assert "tale" in str(error)  # noqa: PT017


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"movies": ["other"]}, "no movie 'other'; it has tale"),
        ({"movies": "tale"}, "movies"),
        ({"networks": ["limbic"]}, "network"),
        ({"networks": []}, "empty"),
        ({"window_seconds": 0}, "window_seconds"),
        ({"min_gap_seconds": 1000}, "too short"),
        ({"output_path": "report.pdf"}, r"\.html or \.json"),
        ({"output_path": "absent/report.html"}, "no folder"),
        ({"tribe_weights_path": "weights"}, "import_tribe"),
    ],
)
def test_bad_options(movie, options, cause):
    with pytest.raises((BamsError, InvalidInputError), match=cause):
        raw(movie, **options)


@pytest.fixture
def tribe(tmp_path):
    """Predictions with a stretch left out, for 20,484 vertices in 60 parcels."""
    rng = np.random.default_rng(0)
    topics = rng.integers(len(TOPICS), size=30).repeat(3)
    write_stimulus(tmp_path / "film", [" ".join(TOPICS[topic]) for topic in topics[::3].repeat(2)])
    times = np.delete(np.arange(90.0), slice(20, 30))
    parcels = np.arange(20_484) % 60
    predictions = rng.normal(size=(len(TOPICS), 60))[topics[times.astype(int)]][:, parcels]
    lines = (
        f"{vertex},{[*NETWORKS[:5], 'medial wall'][parcel % 6]},p{parcel}"
        for vertex, parcel in enumerate(parcels)
    )
    (tmp_path / "vertices.csv").write_text("\n".join(["vertex,network,parcel", *lines]))
    return {
        "folder": tmp_path / "film",
        "predictions": predictions,
        "times": times,
        "vertex_table": tmp_path / "vertices.csv",
    }


def test_tribes_predictions_keep_their_times_and_are_named_as_predictions(tribe, tmp_path):
    np.save(tmp_path / "predictions.npy", tribe["predictions"].astype(np.float32))
    import_tribe(**{**tribe, "predictions": tmp_path / "predictions.npy"}, tribe_version="v2.1")
    score = raw(tribe["folder"])
    assert score.overall > 0.6
    assert (score.ground_truth, score.tribe_version) == (
        "film: predicted by TRIBE v2.1, not measured",
        "v2.1",
    )
    assert (score.absent_networks, score.noise_ceiling) == (["frontoparietal"], None)
    with pytest.raises(BamsError, match="already has"):
        import_tribe(**tribe)


def test_bad_predictions_write_nothing(tribe):
    for change, cause in (
        ({"times": tribe["times"][1:]}, "80 rows of predictions and 79 times"),
        ({"times": tribe["times"] / 2}, "whole seconds"),
        ({"times": tribe["times"] * 0}, "different"),
        ({"predictions": tribe["predictions"][:, :100]}, "each vertex from 0 to 99"),
        ({"predictions": [[1], [1, 2]]}, "2-dimensional"),
    ):
        with pytest.raises(BamsError, match=cause):
            import_tribe(**{**tribe, **change})
    assert [path.name for path in tribe["folder"].iterdir()] == ["stimulus.csv"]
