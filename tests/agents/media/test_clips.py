"""Ordinary files decode, and anything else gets an error that says what is wrong with it."""

import contextlib
import os
import pickle
import socket
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy_media import made_media, pictures, toy_encoders

from mnemolog import AudioClip, ImageClip, InvalidInputError, VideoClip

FRAMES, SAMPLES = pictures(1, seconds=4), made_media.tune(1, seconds=4)
KINDS = {
    **dict.fromkeys(["mp4", "webm"], VideoClip),
    **dict.fromkeys(["wav", "mp3", "flac", "m4a"], AudioClip),
    **dict.fromkeys(["png", "jpg"], ImageClip),
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, codec in ("a.mp4", "libx264"), ("a.webm", "libvpx"):
        made_media.write_video(folder / name, FRAMES, 5, codec)
    for name, codec in ("a.png", "png"), ("a.jpg", "mjpeg"):
        made_media.write_video(folder / name, FRAMES[:1], 5, codec)
    made_media.write_sound(folder / "a.wav", SAMPLES, rate=96_000, layout="7.1")
    made_media.write_sound(folder / "a.mp3", SAMPLES, "libmp3lame", 44_100, "stereo")
    made_media.write_sound(folder / "a.flac", SAMPLES, "flac", 8000)
    made_media.write_sound(folder / "a.m4a", SAMPLES, "aac")
    return folder


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_a_video_file_gives_its_frames(files, name):
    clip = VideoClip.from_file(files / name)
    assert (len(clip.frames), clip.fps, clip.duration_ms) == (20, 5, 4000)
    assert np.abs(clip.frames[-1].astype(int) - FRAMES[-1]).mean() < 20
    assert VideoClip.from_bytes(clip.to_bytes()).info == clip.info


@pytest.mark.parametrize(
    ("name", "rate", "channels"), [("a.wav", 96_000, 8), ("a.mp3", 44_100, 2), ("a.flac", 8000, 1)]
)
def test_a_sound_file_gives_mono_samples(files, name, rate, channels):
    clip = AudioClip.from_file(files / name)
    assert (clip.sample_rate, clip.info.channels) == (rate, channels)
    assert clip.duration_ms == pytest.approx(4000, abs=60)
    heard = np.interp(
        np.arange(len(SAMPLES)) * rate / made_media.RATE, np.arange(len(clip.samples)), clip.samples
    )
    assert np.corrcoef(heard, SAMPLES)[0, 1] > 0.6


def test_an_image_file_gives_its_pixels(files):
    assert (ImageClip.from_file(files / "a.png").pixels == FRAMES[0]).all()
    assert np.abs(ImageClip.from_file(files / "a.jpg").pixels.astype(int) - FRAMES[0]).mean() < 20


def test_a_phones_photograph_is_its_first_picture_upright(files):
    plain = (files / "a.jpg").read_bytes()
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\1\x01\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"  # a quarter clockwise
    photograph = plain[:2] + b"\xff\xe1\0" + bytes([len(exif) + 2]) + exif + plain[2:]
    for appended in plain, (files / "a.mp4").read_bytes():
        upright = ImageClip.from_bytes(photograph + appended).pixels
        assert (upright == np.rot90(ImageClip.from_bytes(plain).pixels, -1)).all()


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.webm", "libopus"), ("a.ogg", "libopus"), ("a.aac", "aac"), ("a.aiff", "pcm_s16be")],
)
def test_further_formats_of_sound(tmp_path, name, codec):
    clip = AudioClip.from_file(made_media.write_sound(tmp_path / name, SAMPLES[:22_050], codec, 48_000))
    assert clip.duration_ms == pytest.approx(1000, abs=60)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "libx264"), ("a.avi", "mpeg4"), ("a.ts", "libx264"), ("a.gif", "gif")]
)
def test_further_formats_of_video(tmp_path, name, codec):
    clip = VideoClip.from_file(made_media.write_video(tmp_path / name, FRAMES, 5, codec))
    assert (clip.frame_count, clip.duration_ms) == (20, 4000)


@pytest.mark.parametrize(("name", "codec"), [("a.bmp", "bmp"), ("a.webp", "libwebp")])
def test_further_formats_of_image(tmp_path, name, codec):
    assert ImageClip.from_file(
        made_media.write_video(tmp_path / name, FRAMES[:1], 5, codec)
    ).pixels.shape == (36, 48, 3)


def test_arrays_are_kept_without_loss_and_cut_into_windows():
    odd = FRAMES[:, :33, :47]
    assert (np.stack(list(VideoClip(odd, 29.97).frames)) == odd).all()
    assert (ImageClip(odd[0, ..., 0]).pixels == odd[0, ..., :1]).all()
    assert [len(part.frames) for part in VideoClip(FRAMES, 5).windows(1.6)] == [8, 8, 4]
    parts = list(AudioClip(np.stack([SAMPLES, SAMPLES], axis=1), made_media.RATE).windows(1.5))
    assert [part.duration_ms for part in parts] == [1500, 1500, 1000]
    assert (np.concatenate([part.samples for part in parts]) == SAMPLES).all()
    assert AudioClip(np.array([-32768, 16384], np.int16), 8000).samples.tolist() == [-1, 0.5]


def test_a_window_in_which_no_frame_begins_keeps_its_place():
    slides = VideoClip([np.full((8, 8, 3), shade, np.uint8) for shade in (10, 20)], fps=0.25)
    shades = [[int(frame.mean()) for frame in window.frames] for window in slides.windows(2)]
    assert shades == [[10], [10], [20], [20]]


def test_a_video_that_was_recorded_sideways_is_turned_upright(files):
    data = bytearray((files / "a.mp4").read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array(
        [0, 1 << 16, 0, -1 << 16, 0], ">i4"
    ).tobytes()  # a quarter clockwise
    turned, plain = VideoClip.from_bytes(data), VideoClip.from_file(files / "a.mp4")
    assert (turned.info.width, turned.info.height) == (36, 48)
    assert (turned.frames[0] == np.rot90(plain.frames[0], -1)).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda files: VideoClip.from_file(files / "a.wav"), "has no video track"),
        (lambda files: AudioClip.from_file(files / "a.mp4"), "has no audio track"),
        (lambda files: ImageClip.from_file(files / "a.mp4"), "several frames"),
        (lambda files: VideoClip.from_file(files / "absent.mp4"), "cannot read .*absent.mp4"),
        (lambda files: VideoClip.from_file(files), "not a regular file"),
        (lambda _: VideoClip.from_file("http://127.0.0.1/a.mp4"), "must be a path"),
        (lambda _: VideoClip.from_file(None), "must be a path"),
        (lambda _: AudioClip.from_bytes(b""), "is empty"),
        (lambda _: AudioClip.from_bytes(b"no sound here\n" * 99), "not a media file"),
        (lambda _: AudioClip.from_bytes("a.wav"), "must be bytes"),
        (lambda files: AudioClip.from_bytes((files / "a.wav").read_bytes()[:102]), "damaged"),
        (lambda _: VideoClip([], 5), "frames is empty"),
        (lambda _: VideoClip("a.mp4", 5), "from_file"),
        (lambda _: VideoClip(FRAMES, 0), "fps"),
        (lambda _: VideoClip(FRAMES / 255, 5), "uint8"),
        (lambda _: ImageClip([[1], [2, 3]]), "rectangular"),
        (lambda _: AudioClip([], 8000), "samples must"),
        (lambda _: AudioClip([0.0, np.nan], 8000), "finite"),
        (lambda _: AudioClip(np.zeros((2, 8000)), 8000), r"\(samples, channels\)"),
        (lambda _: VideoClip(np.zeros((90, 2, 2, 3), np.uint8), 0.001), "24 hours"),
    ],
)
def test_what_is_no_clip_is_refused(files, make, message):
    with pytest.raises(InvalidInputError, match=message):
        make(files)


@pytest.mark.parametrize("suffix", KINDS)
def test_a_file_that_is_cut_off_is_refused(files, suffix):
    data = (files / f"a.{suffix}").read_bytes()
    with pytest.raises(InvalidInputError, match="damaged"):
        KINDS[suffix].from_bytes(data[: len(data) * 2 // 3])


def test_a_wav_that_was_piped_and_an_mp3_with_a_trailing_tag_are_whole(files):
    data = bytearray((files / "a.wav").read_bytes())
    data[4:8] = data[data.index(b"data") + 4 : data.index(b"data") + 8] = b"\xff" * 4
    assert AudioClip.from_bytes(data).duration_ms == 4000
    tagged = (files / "a.mp3").read_bytes() + b"APETAGEX" + bytes(300)
    assert AudioClip.from_bytes(tagged).duration_ms == pytest.approx(4000, abs=60)


@settings(max_examples=120)
@given(
    st.sampled_from(sorted(set(KINDS) - {"wav"})),
    st.lists(st.tuples(st.floats(0, 0.999), st.binary(min_size=1, max_size=4)), min_size=1, max_size=4),
)
def test_any_damage_gives_a_clip_or_a_clear_error(files, suffix, changes):
    data = bytearray((files / f"a.{suffix}").read_bytes())
    for share, new in changes:
        data[(start := int(share**3 * len(data))) : start + len(new)] = new
    with contextlib.suppress(InvalidInputError):
        assert KINDS[suffix].from_bytes(data).info.modality == KINDS[suffix].modality


def test_a_playlist_is_not_followed(files):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for entry in f"http://127.0.0.1:{server.getsockname()[1]}/a.mp4", "a.mp4", files / "a.mp4":
            for name, text in {
                "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{entry}\n#EXT-X-ENDLIST\n",
                "list.mp4": f"ffconcat version 1.0\nfile '{entry}'\n",
            }.items():
                (files / name).write_text(text)
                with pytest.raises(InvalidInputError, match="not a media file"):
                    VideoClip.from_file(files / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_clip_travels_as_its_content_and_notices_a_changed_file(tmp_path):
    clip = AudioClip.from_file(path := made_media.write_sound(tmp_path / "a.wav", SAMPLES))
    sent, content = pickle.dumps(clip), path.read_bytes()
    os.truncate(path, 5000)
    assert pickle.loads(sent).to_bytes() == content
    with pytest.raises(InvalidInputError, match="has changed"):
        clip.to_bytes()


def test_an_hour_of_video_is_decoded_a_window_at_a_time(tmp_path, models):
    with av.open(str(tmp_path / "hour.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", Fraction(1, 4))
        stream.width, stream.height = 160, 120
        for _ in range(900):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(FRAMES[0], format="rgb24")))
        container.mux(stream.encode())
    encoder = type(toy := toy_encoders(models)["video_encoder"])(toy.config.source, window_seconds=20)
    tracemalloc.start()
    clip = VideoClip.from_file(tmp_path / "hour.mp4")
    windows, peak = sum(1 for _ in encoder.latents(clip)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (clip.duration_ms, windows) == (3_600_000, 180)
    assert peak < 1 << 20  # the frames that the model sees would take 3.7 MB, and all of them 52 MB
