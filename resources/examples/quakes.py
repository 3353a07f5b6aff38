"""Finds earthquakes in the records of twelve seismometers. The records are made up.

docs/tutorial.md profiles it, mends it and tunes it.
"""

import argparse
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

FIRST_HOUR = datetime(2024, 3, 1)
SAMPLES_PER_HOUR = 360_000


@dataclass
class Station:
    name: str
    dtype: str
    drifts: bool
    has_spikes: bool


STATIONS = [
    Station(f"{valley}{number}", dtype, drifts=number % 2 == 0, has_spikes=number > 2)
    for valley, dtype in [("ARV", "int16"), ("BEL", "int32"), ("COL", "float32")]
    for number in (1, 2, 3, 4)
]


def make_record(rng: np.random.Generator, station: Station, hours: int) -> NDArray[Any]:
    ground = rng.normal(0, 40, hours * SAMPLES_PER_HOUR)
    ticks = np.arange(6000)
    for start in rng.integers(10_000, len(ground) - len(ticks), 2 * hours):
        ground[start : start + len(ticks)] += 900 * np.exp(-ticks / 1500) * np.sin(ticks / 5)
    return ground.astype(station.dtype)


def shaking(trace: NDArray[Any], drifts: bool, has_spikes: bool) -> NDArray[Any]:
    """The energy in each half second."""
    smooth = 0.25 * trace[:-2] + 0.5 * trace[1:-1] + 0.25 * trace[2:]
    if drifts:
        smooth = smooth - smooth.mean()
    if has_spikes:
        smooth = smooth / (1 + np.abs(smooth) / 2000)
    energy: NDArray[Any] = (smooth * smooth)[48:].reshape(-1, 50).mean(axis=1, dtype=np.float64)
    return energy


def find_quakes(energy: NDArray[Any], start: datetime) -> list[datetime]:
    """A quake begins where the recent energy far exceeds that of the last minutes."""
    recent = usual = float(energy[:100].mean())
    onsets, is_shaking = [], False
    for step in range(len(energy)):
        recent += (energy[step] - recent) / 4
        usual += (energy[step] - usual) / 400
        when = start + timedelta(seconds=step / 2)
        if recent > 5 * usual and not is_shaking:
            onsets.append(when)
        is_shaking = recent > (1.5 if is_shaking else 5) * usual
    return onsets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=96, help="how much of each record to search")
    hours = parser.parse_args().hours
    rng = np.random.default_rng(7)
    records = [make_record(rng, station, hours=2) for station in STATIONS]
    found: dict[str, list[datetime]] = {station.name: [] for station in STATIONS}
    for hour in range(hours):
        # Two hours of made-up ground stand in for all of them.
        first = hour * 10_007 % SAMPLES_PER_HOUR
        for station, record in zip(STATIONS, records, strict=True):
            energy = shaking(record[first : first + SAMPLES_PER_HOUR], station.drifts, station.has_spikes)
            found[station.name] += find_quakes(energy, FIRST_HOUR + timedelta(hours=hour))
    for name, onsets in found.items():
        print(f"{name}: {len(onsets)} quakes, the last at {max(onsets, default='no time')}")


if __name__ == "__main__":
    main()
