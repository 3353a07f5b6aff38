"""Cleans noisy electrocardiograms, finds the beats, and summarises each recording.

python heartbeats.py [--size SECONDS] [--patients COUNT]
"""

import argparse
import logging
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, interpolate, ndimage, optimize, signal, stats

log = logging.getLogger("heartbeats")

RATE = 360
MAINS = 50.0
# The waves of one beat: offset from the R peak and width in seconds, and height in millivolts.
WAVES = {
    "P": (-0.20, 0.025, 0.15),
    "Q": (-0.04, 0.010, -0.12),
    "R": (0.00, 0.012, 1.10),
    "S": (0.04, 0.010, -0.25),
    "T": (0.25, 0.050, 0.30),
}
BANDS = {"low": (0.04, 0.15), "high": (0.15, 0.40)}


class Recording(NamedTuple):
    samples: np.ndarray
    mains: np.ndarray
    beat_times: np.ndarray


def gaussian(t, centre, width, height):
    return height * np.exp(-0.5 * ((t - centre) / width) ** 2)


def beat_shape(t):
    shape = np.zeros_like(t)
    for centre, width, height in WAVES.values():
        shape += gaussian(t, centre, width, height)
    return shape


def synthesize(seconds, rng):
    t = np.arange(int(seconds * RATE)) / RATE
    period = rng.uniform(0.7, 1.0)
    beat_times, now = [], 1.0
    while now < seconds - 1.0:
        beat_times.append(now)
        now += period * (1 + 0.06 * np.sin(2 * np.pi * 0.25 * now) + 0.02 * rng.normal())

    samples = np.zeros_like(t)
    for beat in beat_times:
        start, stop = int((beat - 0.4) * RATE), int((beat + 0.5) * RATE)
        samples[start:stop] += beat_shape(t[start:stop] - beat)

    samples += 0.3 * np.sin(2 * np.pi * 0.2 * t + rng.uniform(0, 2 * np.pi))
    samples += 0.2 * (1 + 0.3 * np.sin(0.1 * t)) * np.sin(2 * np.pi * MAINS * t + 0.7)
    samples += 0.04 * rng.standard_normal(t.size)
    samples[rng.choice(t.size, size=t.size // 2000, replace=False)] += 4.0
    return Recording(samples, np.sin(2 * np.pi * MAINS * t), np.array(beat_times))


def remove_spikes(x, limit=12.0):
    smooth = ndimage.median_filter(x, size=3)
    residual = np.abs(x - smooth)
    spread = 1.4826 * np.median(residual[residual > 0])
    spikes = residual > limit * spread
    log.debug("%d spikes", spikes.sum())
    return np.where(spikes, smooth, x)


def cancel_mains(x, reference, taps=4, step=0.01):
    """A least-mean-squares filter that learns the hum from the reference and takes it away."""
    weights = np.zeros(taps)
    cleaned = x.copy()
    for n in range(taps, len(x)):
        window = reference[n - taps : n]
        error = x[n] - np.dot(weights, window)
        weights += 2 * step * error * window
        cleaned[n] = error
    return cleaned


@cache
def band_filter(low, high, order=3):
    return signal.butter(order, [low, high], btype="bandpass", fs=RATE, output="sos")


def band_pass(x, low, high):
    return signal.sosfiltfilt(band_filter(low, high), x)


def standardize(x):
    return (x - x.mean()) / (x.std() + 1e-12)


def qrs_energy(x):
    slope = np.gradient(band_pass(x, 5.0, 15.0))
    width = int(0.12 * RATE)
    return np.convolve(slope**2, np.ones(width) / width, mode="same")


def follow_envelope(x, attack=0.2, release=0.002):
    envelope = np.empty_like(x)
    level = 0.0
    for i, value in enumerate(x):
        rate = attack if value > level else release
        level += rate * (value - level)
        envelope[i] = level
    return envelope


def find_beats(x):
    energy = qrs_energy(x)
    candidates, _ = signal.find_peaks(energy, distance=int(0.3 * RATE))
    threshold = 0.5 * follow_envelope(energy)
    reach = int(0.08 * RATE)
    beats = []
    for peak in candidates:
        if energy[peak] < threshold[peak] or not RATE // 2 < peak < len(x) - RATE // 2:
            continue
        beats.append(peak - reach + np.argmax(x[peak - reach : peak + reach]))
    return np.asarray(beats)


def cut_beats(x, beats, before=0.3, after=0.45):
    offsets = np.arange(-int(before * RATE), int(after * RATE))
    return offsets / RATE, x[beats[:, np.newaxis] + offsets]


def likeness(segments, template):
    """The correlation of each beat with the template."""
    a = segments - segments.mean(axis=1, keepdims=True)
    b = template - template.mean()
    return a @ b / (np.linalg.norm(a, axis=1) * np.linalg.norm(b))


def fit_t_wave(t, template):
    late = t > 0.12

    def model(t, centre, width, height, base):
        return gaussian(t, centre, width, height) + base

    try:
        best, _ = optimize.curve_fit(model, t[late], template[late], p0=(0.25, 0.05, 0.3, 0.0))
    except RuntimeError:
        return float("nan")
    return best[0]


def variability(beats):
    times = beats[1:] / RATE
    intervals = np.diff(beats) / RATE
    even = np.arange(times[0], times[-1], 0.25)
    series = interpolate.CubicSpline(times, intervals)(even)
    frequencies, power = signal.welch(signal.detrend(series), fs=4.0, nperseg=min(256, len(even)))
    result = {
        "bpm": 60.0 / intervals.mean(),
        "rmssd": 1000 * np.sqrt(np.mean(np.diff(intervals) ** 2)),
    }
    for name, (low, high) in BANDS.items():
        result[name] = power[(frequencies >= low) & (frequencies < high)].sum()
    return result


def frame_features(frame, window, frequencies):
    power = np.abs(fft.rfft(frame * window)) ** 2 + 1e-20
    share = power / power.sum()
    centroid = np.sum(frequencies * share)
    entropy = -np.sum(share * np.log2(share))
    flatness = np.exp(np.mean(np.log(power))) / np.mean(power)
    crossings = np.count_nonzero(np.signbit(frame[1:]) != np.signbit(frame[:-1]))
    return centroid, entropy, flatness, crossings


def signal_quality(x, length=512, hop=128):
    window = signal.get_window("hann", length)
    frequencies = fft.rfftfreq(length, 1 / RATE)
    frames = np.lib.stride_tricks.sliding_window_view(standardize(x), length)[::hop]
    return np.array([frame_features(frame, window, frequencies) for frame in frames])


def count_found(true_times, beats, tolerance=0.05):
    distances = np.abs(true_times[:, None] - beats[None, :] / RATE)
    return int((distances.min(axis=1) < tolerance).sum())


def analyse(recording):
    x = remove_spikes(recording.samples)
    x = cancel_mains(x, recording.mains)
    x = band_pass(x, 0.5, 40.0)
    beats = find_beats(x)
    t, segments = cut_beats(x, beats)
    template = np.median(segments, axis=0)
    return {
        "found": count_found(recording.beat_times, beats) / len(recording.beat_times),
        "likeness": likeness(segments, template).mean(),
        "t_wave": fit_t_wave(t, template),
        "entropy": signal_quality(x)[:, 1].mean(),
        "kurtosis": stats.kurtosis(x),
        **variability(beats),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=180, help="seconds in each recording")
    parser.add_argument("--patients", type=int, default=10)
    args = parser.parse_args()

    rng = np.random.default_rng(3)
    results = []
    for patient in range(args.patients):
        result = analyse(synthesize(args.size + 3 * patient, rng))
        results.append(result)
        print(patient, " ".join(f"{name}={value:.4g}" for name, value in result.items()))
    table = np.array([[r["bpm"], r["rmssd"]] for r in results])
    print(f"rate against variability: r = {stats.pearsonr(*table.T).statistic:.4f}")


if __name__ == "__main__":
    main()
