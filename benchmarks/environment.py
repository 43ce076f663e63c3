"""Steps a second against CartPole-v1, and the cost of making an environment.

python benchmarks/environment.py
"""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable

import gymnasium as gym
import numpy as np

import homeservice_env  # noqa: F401

ID, PEER = "HomeService-spk07-asr150", "CartPole-v1"
ROUNDS = 15


def single_rate(name: str, steps: int = 30_000) -> float:
    env = gym.make(name)
    env.reset(seed=0)
    actions = list(np.random.default_rng(0).integers(env.action_space.n, size=steps))
    start = time.perf_counter()
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return steps / (time.perf_counter() - start)


def vector_rate(name: str, count: int, steps: int = 300) -> float:
    env = gym.make_vec(name, count)
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.single_action_space.n, size=(steps, count))
    start = time.perf_counter()
    for row in actions:
        env.step(row)
    return steps * count / (time.perf_counter() - start)


def compare(label: str, rate: Callable[..., float], *arguments: int) -> None:
    """Rounds alternate between the two, so that both meet the same load on the machine."""
    ours, peer = np.median([[rate(name, *arguments) for name in (ID, PEER)] for _ in range(ROUNDS)], axis=0)
    print(f"{label}: {ours:,.0f} steps/s; CartPole {peer:,.0f}; ratio {ours / peer:.2f}")


def first_observation() -> float:
    start = time.perf_counter()
    code = f"import gymnasium; gymnasium.make('homeservice_env:{ID}').reset()"
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


if __name__ == "__main__":
    compare("gym.make", single_rate)
    for count in (16, 1024, 16384):
        compare(f"gym.make_vec, {count}", vector_rate, count)
    print(f"new process to first observation: {np.median([first_observation() for _ in range(5)]):.2f} s")
    for timed, traced in (("spk03-asr300", "spk04-asr300"), ("es-wer10", "de-wer10")):
        start = time.perf_counter()
        gym.make(f"HomeService-{timed}").reset()
        seconds = time.perf_counter() - start
        tracemalloc.start()
        gym.make(f"HomeService-{traced}").reset()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"a further gym.make, {timed}: {seconds:.3f} s, {peak / 1e6:.1f} MB at the peak")
