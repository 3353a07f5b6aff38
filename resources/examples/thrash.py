"""A filter that is called with three dtypes and two flags, in turn.

That makes twelve signatures, and the cache holds eight. Try `--set limit_count=12`.
"""

import argparse
import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray


def condition(signal: NDArray[Any], centre: bool, limit: bool) -> NDArray[Any]:
    smooth: NDArray[Any] = 0.25 * signal[:-2] + 0.5 * signal[1:-1] + 0.25 * signal[2:]
    if centre:
        smooth = smooth - smooth.mean()
    if limit:
        smooth = smooth / (1 + np.abs(smooth))
    power: NDArray[Any] = smooth * smooth * np.sign(smooth)
    return power


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1200, help="how many signals to filter")
    noise = np.random.default_rng(2).normal(0, 100, 400_000)
    signals = [noise.astype(dtype) for dtype in (np.float32, np.float64, np.int16)]
    cases = itertools.cycle(itertools.product(signals, (False, True), (False, True)))
    steps = parser.parse_args().steps
    total = sum(float(condition(*case)[0]) for case in itertools.islice(cases, steps))
    print(f"{steps} signals, mean of their first samples {total / steps:.0f}")
