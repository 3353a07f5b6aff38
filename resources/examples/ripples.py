"""Rain on a pond: an ordinary NumPy simulation, with nothing of jitscope in it.

Each function ends up with another story: some fuse well, one is all BLAS, one sees several shapes,
one is inlined into its caller, and one cannot be compiled.
"""

import argparse
import time

import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]

SIZE = 512


def laplacian(u: Field) -> Field:
    curvature: Field = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    return curvature


class Pond:
    def __init__(self, size: int) -> None:
        self.height = np.zeros((size, size), np.float32)
        self.speed = np.zeros((size - 2, size - 2), np.float32)
        self.damping = 0.995

    def step(self) -> None:
        self.speed += 0.25 * laplacian(self.height)
        self.speed *= self.damping
        self.height[1:-1, 1:-1] += self.speed


def shade(height: Field) -> Field:
    """Light the surface: a diffuse term, and a glint where it faces the sun."""
    dx = height[1:-1, 2:] - height[1:-1, :-2]
    dy = height[2:, 1:-1] - height[:-2, 1:-1]
    facing = (0.8 - 0.5 * dx - 0.3 * dy) / np.sqrt(1 + dx * dx + dy * dy)
    light: Field = np.tanh(0.7 * np.maximum(facing, 0) + 0.5 * np.exp(12 * (facing - 1)))
    return light


def thumbnail(image: Field, kernel: Field) -> Field:
    return kernel @ image @ kernel.T


def roughness(patch: Field) -> float:
    return float(np.abs(patch - patch.mean(axis=1, keepdims=True)).mean())


def strongest_wave(height: Field) -> int:
    return int(np.abs(np.fft.rfft(height[len(height) // 2])).argmax())


def simulate(seconds: float) -> None:
    rng = np.random.default_rng(7)
    pond = Pond(SIZE)
    # Perfectly still water would fill up with subnormal numbers, which are slow on any engine.
    pond.height += rng.normal(0, 1e-3, pond.height.shape).astype(np.float32)
    kernel = rng.uniform(0, 2 / SIZE, (128, SIZE - 2)).astype(np.float32)
    frame, deadline = 0, time.monotonic() + seconds
    while time.monotonic() < deadline:
        row, column = rng.integers(4, SIZE - 4, 2)
        pond.height[row - 1 : row + 2, column - 1 : column + 2] += 0.5 * (-1) ** frame
        pond.step()
        light = shade(pond.height)
        side = (64, 128, 192, 256)[frame % 4]
        rough = roughness(pond.height[:side, :side])
        wave = strongest_wave(pond.height)
        if frame % 20 == 0:
            contrast = thumbnail(light - light.mean(), kernel).std() * SIZE
        if frame % 1000 == 0:
            print(f"frame {frame:6}: contrast {contrast:.4f}, roughness {rough:.4f}, wave {wave}")
        frame += 1
    print(f"{frame} frames in {seconds:g} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="how long to run")
    simulate(parser.parse_args().seconds)
