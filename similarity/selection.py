"""Which source points to transfer (the paper's section 2.1.2).

`speakers` gives each point's speaker, as an index into `similarities`: each one's similarity to the target.
Every method returns indices of points, least wanted first, because a GP's sliding sets drop the first.
"""

import numpy as np

from homeservice_env.jit import compiled


def closest(speakers: np.ndarray, similarities: np.ndarray, count: int) -> np.ndarray:
    """All of the most similar speaker's points, then the next one's, and so on."""
    return _by_similarity(np.arange(len(speakers)), speakers, similarities)[max(len(speakers) - count, 0) :]


def random_speakers(speakers: np.ndarray, count: int, random: np.random.RandomState) -> np.ndarray:
    """Whole speakers, in a random order."""
    return closest(speakers, random.permutation(speakers.max(initial=0) + 1), count)


def all_speakers(
    speakers: np.ndarray, similarities: np.ndarray, count: int, random: np.random.RandomState
) -> np.ndarray:
    """A random sample of everybody's points. Equally similar speakers' points stay shuffled."""
    return _by_similarity(random.permutation(len(speakers))[:count], speakers, similarities)


def covering(
    speakers: np.ndarray,
    similarities: np.ndarray,
    count: int,
    beliefs: np.ndarray,
    actions: np.ndarray,
    balance: float = 2.0,
    squared_lengthscale: float = 0.05,
) -> np.ndarray:
    """Similar speakers' points, spread over the belief-action space: what the paper's conclusion asks for.

    Each pick is the point i with the highest s_i^balance / (1 + Σ_j k(i, j)), over the points j picked so
    far, where k is an RBF kernel between beliefs with the same action. A balance of 0 only covers; a large
    one is `closest`. The first picks come last, so they make a well-spread inducing set.
    """
    worth = (similarities / similarities.max(initial=1e-300))[speakers] ** balance
    order = np.argsort(actions, kind="stable")
    bounds = np.searchsorted(actions[order], np.arange(actions.max(initial=0) + 2))
    columns = np.ascontiguousarray(beliefs[order].T, dtype=np.float64)
    picks = _pick(worth[order], columns, bounds, min(count, len(speakers)), squared_lengthscale)
    return order[picks[::-1]]


def _by_similarity(points: np.ndarray, speakers: np.ndarray, similarities: np.ndarray) -> np.ndarray:
    return points[np.argsort(similarities[speakers[points]], kind="stable")]


@compiled()
def _pick(worth: np.ndarray, columns: np.ndarray, bounds: np.ndarray, count: int, scale: float) -> np.ndarray:
    """Points are sorted by action, and `bounds` holds each action's range."""
    gains, crowding = worth.copy(), np.ones(len(worth))
    picks = np.empty(count, dtype=np.int64)
    for turn in range(count):
        picks[turn] = pick = gains.argmax()
        gains[pick] = -1
        action = np.searchsorted(bounds, pick, side="right") - 1
        for point in range(bounds[action], bounds[action + 1]):
            if gains[point] >= 0:
                distance = 0.0
                for column in columns:
                    distance += (column[point] - column[pick]) ** 2
                crowding[point] += np.exp(-distance / (2 * scale))
                gains[point] = worth[point] / crowding[point]
    return picks
