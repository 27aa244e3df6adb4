"""Seeded clips and sounds, and damaged copies of them, for the multimodal benchmark and tests."""

import av
import numpy as np

RATE = 22_050
_PIXEL_FORMATS = {"png": "rgb24", "mjpeg": "yuvj420p", "gif": "rgb8", "bmp": "bgr24"}


def scene(seed, seconds=2.4, fps=10, width=320, height=240):
    """A few shapes that move over a patterned ground, as (frames, height, width, 3) bytes."""
    rng = np.random.default_rng([seed, 1])
    y, x = np.mgrid[:height, :width] / height
    angle, waves, (dark, light) = rng.uniform(0, np.pi), rng.uniform(3, 40), rng.uniform(0, 255, (2, 3))
    u, v = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    grounds = (
        np.sin(waves * u),
        np.sign(np.sin(waves * u) * np.sin(waves * v)),
        np.sin(waves * np.hypot(u, v)),
    )
    ground = dark + (light - dark) * (grounds[seed % 3][..., None] + 1) / 2
    shapes = [
        (
            rng.uniform(0.2, 0.9, 2),
            rng.normal(0, 0.12, 2),
            rng.uniform(0.06, 0.2),
            rng.choice([1, 2, 8]),
            colour,
        )
        for colour in rng.uniform(0, 255, (rng.integers(2, 6), 3))
    ]
    frames = np.repeat(ground.astype(np.uint8)[None], round(seconds * fps), axis=0)
    for index, frame in enumerate(frames):
        for start, speed, radius, corners, colour in shapes:
            left, top = start + speed * index / fps
            frame[np.abs(x - left) ** corners + np.abs(y - top) ** corners < radius**corners] = colour
    return frames


def tune(seed, seconds=3.0):
    """A short phrase, repeated on one of five instruments."""
    rng = np.random.default_rng([seed, 2])
    t = np.arange(round(RATE * rng.uniform(0.12, 0.45))) / RATE
    base, decay, partials = 110 * 2 ** rng.uniform(0, 3), rng.uniform(3, 14), rng.uniform(0, 1, 8) ** 2

    def note(hertz):
        phase = 2 * np.pi * hertz * t
        instruments = (
            lambda: sum(gain * np.sin((n + 1) * phase) for n, gain in enumerate(partials)),  # string
            lambda: np.sin(phase + 4 * partials[0] * np.sin(1.41 * phase) + np.sin(3.5 * phase)),  # bell
            lambda: np.sin(3 * phase * (1 + (partials[1] * 2 - 0.5) * t / t[-1])),  # bird
            lambda: np.convolve(rng.normal(size=len(t)), np.sin(4 * phase[:40]), "same"),  # drum
            lambda: np.sign(np.sin(phase + 3 * np.sin(2 * np.pi * 9 * t)) + partials[2] / 2),  # horn
        )
        return instruments[seed % 5]() * np.exp(-decay * t) * np.minimum(t * 200, 1)

    phrase = np.concatenate([note(base * 2 ** (step / 12)) for step in rng.integers(0, 12, 4)])
    return (0.7 * np.resize(phrase, round(seconds * RATE)) / np.abs(phrase).max()).astype(np.float32)


def write_video(path, frames, fps=10, codec="libx264", scale=1.0, **options):
    with av.open(str(path), "w") as container:
        container.mux(_video_packets(container, frames, fps, codec, scale, options))
    return path


def write_sound(path, samples, codec="pcm_s16le", rate=RATE, layout="mono", bit_rate=0):
    with av.open(str(path), "w") as container:
        container.mux(_sound_packets(container, samples, codec, rate, layout, bit_rate))
    return path


def write_film(path, frames, samples, fps=10):
    with av.open(str(path), "w") as container:
        pictures = _video_packets(container, frames, fps, "libx264", 1.0, {})
        container.mux(pictures + _sound_packets(container, samples, "aac", RATE, "mono", 0))
    return path


def _video_packets(container, frames, fps, codec, scale, options):
    stream = container.add_stream(codec, fps, options=options)
    stream.height, stream.width = (round(side * scale / 2) * 2 for side in frames[0].shape[:2])
    stream.pix_fmt = _PIXEL_FORMATS.get(codec, "yuv420p")
    pictures = [av.VideoFrame.from_ndarray(frame, format="rgb24") for frame in frames]
    return [packet for picture in [*pictures, None] for packet in stream.encode(picture)]


def _sound_packets(container, samples, codec, rate, layout, bit_rate):
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
    frame.sample_rate = RATE
    stream = container.add_stream(codec, rate, layout=layout)
    stream.bit_rate = bit_rate
    return [*stream.encode(frame), *stream.encode()]


def video_files(folder, seed):
    """An original, and its copies by kind."""
    frames, rng = scene(seed), np.random.default_rng([seed, 3])
    noisy = (frames + rng.normal(0, 12, frames.shape)).clip(0, 255).astype(np.uint8)
    return write_video(folder / f"{seed}.mp4", frames), {
        "re-encoded": write_video(folder / f"{seed}.webm", frames, codec="libvpx", scale=0.5, b="100k"),
        "trimmed": write_video(folder / f"{seed}-trimmed.mp4", frames[len(frames) // 3 :]),
        "noisy": write_video(folder / f"{seed}-noisy.mp4", noisy, crf="18", preset="ultrafast"),
    }


def sound_files(folder, seed):
    samples, rng = tune(seed), np.random.default_rng([seed, 4])
    noisy = samples + rng.normal(0, samples.std() / 10, len(samples))  # 20 dB below the signal
    return write_sound(folder / f"{seed}.wav", samples), {
        "re-encoded": write_sound(folder / f"{seed}.mp3", samples, "libmp3lame", 44_100, "stereo", 64_000),
        "trimmed": write_sound(folder / f"{seed}-trimmed.wav", samples[len(samples) // 3 :]),
        "noisy": write_sound(folder / f"{seed}-noisy.wav", noisy),
    }
