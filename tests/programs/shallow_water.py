"""Waves in a harbour: the shallow-water equations on a staggered grid, with drifting floats.

python shallow_water.py [--size CELLS] [--steps STEPS]
"""

import argparse
import math
from collections import namedtuple
from dataclasses import dataclass, field

import numpy as np

GRAVITY = 9.81
Fields = namedtuple("Fields", ["eta", "u", "v"])


@dataclass(frozen=True)
class Config:
    cells: int = 128
    length: float = 2000.0
    depth: float = 20.0
    viscosity: float = 4.0
    drag: float = 2.5e-3
    latitude: float = 52.0
    courant: float = 0.4
    floats: int = 2000

    @property
    def dx(self) -> float:
        return self.length / self.cells

    @property
    def coriolis(self) -> float:
        return 2 * 7.2921e-5 * math.sin(math.radians(self.latitude))


@dataclass
class History:
    times: list = field(default_factory=list)
    energies: list = field(default_factory=list)
    gauge: list = field(default_factory=list)


def make_grid(config):
    centres = (np.arange(config.cells) + 0.5) * config.dx
    return np.meshgrid(centres, centres, indexing="ij")


def make_seabed(config):
    """A beach that rises to the east, with a sandbank in front of it."""
    x, y = make_grid(config)
    slope = 1.0 - 0.6 * x / config.length
    r2 = (x - 0.6 * config.length) ** 2 + (y - 0.5 * config.length) ** 2
    bank = 0.3 * np.exp(-r2 / (0.1 * config.length) ** 2)
    return config.depth * np.maximum(slope - bank, 0.1)


def initial_fields(config):
    x, y = make_grid(config)
    r = np.hypot(x - 0.25 * config.length, y - 0.4 * config.length)
    eta = 0.8 * np.exp(-((r / (0.06 * config.length)) ** 2))
    n = config.cells
    return Fields(eta, np.zeros((n + 1, n)), np.zeros((n, n + 1)))


def laplacian(a, dx):
    padded = np.pad(a, 1, mode="edge")
    return (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2] - 4.0 * a) / dx**2


def corner_mean(a):
    return 0.25 * (a[:-1, :-1] + a[1:, :-1] + a[:-1, 1:] + a[1:, 1:])


def upwind(velocity, left, right):
    return velocity * np.where(velocity > 0, left, right)


def wind_stress(t):
    gust = 1.0 + 0.5 * math.sin(2 * math.pi * t / 60.0)
    return 1e-4 * gust, -4e-5 * gust


def tendencies(fields, seabed, config, t):
    eta, u, v = fields
    dx = config.dx
    h = seabed + eta

    flux_x = np.zeros_like(u)
    flux_y = np.zeros_like(v)
    flux_x[1:-1, :] = upwind(u[1:-1, :], h[:-1, :], h[1:, :])
    flux_y[:, 1:-1] = upwind(v[:, 1:-1], h[:, :-1], h[:, 1:])
    deta = -(np.diff(flux_x, axis=0) + np.diff(flux_y, axis=1)) / dx

    tau_x, tau_y = wind_stress(t)
    v_at_u = corner_mean(v)
    u_at_v = corner_mean(u)
    h_at_u = 0.5 * (h[:-1, :] + h[1:, :])
    h_at_v = 0.5 * (h[:, :-1] + h[:, 1:])

    du = config.viscosity * laplacian(u, dx)
    inner = u[1:-1, :]
    speed = np.sqrt(inner**2 + v_at_u**2)
    du[1:-1, :] += (
        -GRAVITY * (eta[1:, :] - eta[:-1, :]) / dx
        - inner * (u[2:, :] - u[:-2, :]) / (2 * dx)
        + config.coriolis * v_at_u
        + (tau_x - config.drag * speed * inner) / h_at_u
    )
    du[0, :] = du[-1, :] = 0.0

    dv = config.viscosity * laplacian(v, dx)
    inner = v[:, 1:-1]
    speed = np.sqrt(inner**2 + u_at_v**2)
    dv[:, 1:-1] += (
        -GRAVITY * (eta[:, 1:] - eta[:, :-1]) / dx
        - inner * (v[:, 2:] - v[:, :-2]) / (2 * dx)
        - config.coriolis * u_at_v
        + (tau_y - config.drag * speed * inner) / h_at_v
    )
    dv[:, 0] = dv[:, -1] = 0.0
    return Fields(deta, du, dv)


def blend(a, weight_a, b, rates, dt):
    weight_b = 1.0 - weight_a
    return Fields(*(weight_a * x + weight_b * (y + dt * r) for x, y, r in zip(a, b, rates, strict=True)))


def runge_kutta_step(fields, seabed, config, t, dt):
    """The three-stage scheme of Shu and Osher."""
    first = blend(fields, 0.0, fields, tendencies(fields, seabed, config, t), dt)
    second = blend(fields, 0.75, first, tendencies(first, seabed, config, t + dt), dt)
    return blend(fields, 1 / 3, second, tendencies(second, seabed, config, t + dt / 2), dt)


def stable_step(fields, seabed, config):
    wave_speed = np.sqrt(GRAVITY * (seabed + fields.eta)).max()
    flow_speed = max(np.abs(fields.u).max(), np.abs(fields.v).max())
    return float(config.courant * config.dx / (wave_speed + flow_speed))


def interpolate(a, x, y):
    """Bilinear interpolation at positions that are given in cells."""
    i = np.clip(np.floor(x).astype(int), 0, a.shape[0] - 2)
    j = np.clip(np.floor(y).astype(int), 0, a.shape[1] - 2)
    fx, fy = x - i, y - j
    return (
        a[i, j] * (1 - fx) * (1 - fy)
        + a[i + 1, j] * fx * (1 - fy)
        + a[i, j + 1] * (1 - fx) * fy
        + a[i + 1, j + 1] * fx * fy
    )


def move_floats(positions, fields, config, dt, rng):
    x, y = positions.T / config.dx
    velocity = np.stack([interpolate(fields.u, x, y - 0.5), interpolate(fields.v, x - 0.5, y)], axis=1)
    positions += dt * velocity + math.sqrt(2 * 0.05 * dt) * rng.standard_normal(positions.shape)
    outside = positions < 0
    positions[outside] *= -1
    beyond = positions > config.length
    positions[beyond] = 2 * config.length - positions[beyond]


def total_energy(fields, seabed, config):
    u = 0.5 * (fields.u[1:] + fields.u[:-1])
    v = 0.5 * (fields.v[:, 1:] + fields.v[:, :-1])
    kinetic = 0.5 * np.sum((seabed + fields.eta) * (u * u + v * v))
    potential = 0.5 * GRAVITY * np.sum(fields.eta**2)
    return (kinetic + potential) * config.dx**2


def run_up(eta, threshold=0.01):
    """For each stretch of the beach, how many cells from the shore the water stands high."""
    rows, columns = eta.shape
    reach = np.zeros(columns, dtype=np.int64)
    for j in range(columns):
        for i in range(rows - 1, -1, -1):
            if eta[i, j] < threshold:
                break
            reach[j] += 1
    return reach


def simulate(config, steps):
    rng = np.random.default_rng(7)
    seabed = make_seabed(config)
    fields = initial_fields(config)
    positions = rng.uniform(0, config.length, size=(config.floats, 2))
    highest = fields.eta.copy()
    history = History()
    widest = 0
    t = 0.0
    for step in range(steps):
        dt = stable_step(fields, seabed, config)
        fields = runge_kutta_step(fields, seabed, config, t, dt)
        move_floats(positions, fields, config, dt, rng)
        np.maximum(highest, fields.eta, out=highest)
        t += dt
        history.gauge.append(fields.eta[-4, config.cells // 2])
        if step % 10 == 0:
            if not np.isfinite(fields.eta).all():
                raise FloatingPointError(f"the solution blew up at step {step}")
            history.times.append(t)
            history.energies.append(total_energy(fields, seabed, config))
            widest = max(widest, int(run_up(fields.eta).max()))
    return fields, positions, highest, widest, history


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=160, help="cells along each side")
    parser.add_argument("--steps", type=int, default=700)
    args = parser.parse_args()

    config = Config(cells=args.size)
    fields, positions, highest, widest, history = simulate(config, args.steps)

    counts, _, _ = np.histogram2d(*positions.T, bins=2, range=[[0, config.length]] * 2)
    print(f"simulated time    {history.times[-1]:.4f} s")
    print(f"displaced volume  {fields.eta.sum() * config.dx**2:.2f} m3")
    print(f"energy left       {history.energies[-1] / history.energies[0]:.6f}")
    print(f"highest at shore  {highest[-1].max():.6f} m")
    print(f"gauge range       {np.ptp(history.gauge):.6f} m")
    print(f"widest run-up     {widest} cells")
    print(f"floats by quarter {counts.astype(int).ravel().tolist()}")
    print(f"centre of floats  {np.round(positions.mean(axis=0), 4)}")


if __name__ == "__main__":
    main()
