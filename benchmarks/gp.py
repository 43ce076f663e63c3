"""One GP-Sarsa update at the paper's size, against equation 8 afresh in numpy and SciPy. One core.

python benchmarks/gp.py
"""

import time

import gymnasium as gym
import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

import homeservice_env  # noqa: F401
from agents.gp.agent import GPSarsa
from agents.gp.kernel import ACTION, BELIEF, DISCOUNT, NEXT_ACTION, REWARD
from agents.gp.posterior import SlidingDTC

UPDATES, ROUNDS = 200, 9


def td_kernel(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    options = (p.shape[1] - BELIEF) // 2

    def halves(z: np.ndarray) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        first = z[:, BELIEF : BELIEF + options], z[:, ACTION], np.ones(len(z))
        return [first, (z[:, BELIEF + options :], z[:, NEXT_ACTION], -z[:, DISCOUNT])]

    return sum(
        25 * np.exp(-cdist(b, c, "sqeuclidean")) * (a[:, None] == d) * np.outer(v, w)
        for b, a, v in halves(p)
        for c, d, w in halves(q)
    )


def afresh(z: np.ndarray) -> np.ndarray:
    k_uz = td_kernel(z[-500:], z)
    precision = k_uz @ k_uz.T / 5 + k_uz[:, -500:] + 1e-3 * np.eye(500)
    return cho_solve(cho_factor(precision), k_uz @ z[:, REWARD] / 5)


def measure(agent: GPSarsa, node: int) -> tuple[float, float]:
    points = agent.source_points(node)
    points = points[np.random.default_rng(0).permutation(len(points))]
    gp = SlidingDTC(agent.kernel, 5.0, points[:2000])
    belief = points[:1, BELIEF : BELIEF + gp.ask]
    ours, theirs = [], []
    for first in range(2000, 2000 + UPDATES * ROUNDS, UPDATES):
        start = time.perf_counter()
        for index in range(first, first + UPDATES):
            gp.add(points[index : index + 1])
            gp.action_values(belief, 0)
        ours.append((time.perf_counter() - start) / UPDATES)
        start = time.perf_counter()
        afresh(points[first + UPDATES - 2000 : first + UPDATES])
        theirs.append(time.perf_counter() - start)
    return np.median(ours), np.median(theirs)


if __name__ == "__main__":
    agent = GPSarsa(gym.make("HomeService-spk07-asr150").unwrapped.task, 0, similarity=None)
    with threadpool_limits(1):
        times = {name: measure(agent, node) for node, name in enumerate(agent.task.tree.nodes)}
    for name, (update, dense) in (
        times | {"mean of the nodes": np.mean(list(times.values()), axis=0)}
    ).items():
        print(f"{name:<18} ours {update * 1e3:.3f} ms; afresh {dense * 1e3:.1f} ms; {dense / update:.0f}x")
