"""Temporal-difference points, and the kernel between them."""

import math
from typing import Any, NamedTuple

import numpy as np

from homeservice_env.jit import compiled

# A point z = (b, a, b', a') is a row of numbers: these five, then b, then b'.
ACTION, NEXT_ACTION, DISCOUNT, SPEAKER, REWARD, BELIEF = range(6)


class Kernel(NamedTuple):
    """k = k_b · k_a · k_s (12): RBF over beliefs (13), delta over actions (14), a table of speakers."""

    variance: float
    squared_lengthscale: float
    speakers: np.ndarray  # (speakers, speakers)


def td_points(
    beliefs: np.ndarray,
    actions: Any,
    speakers: Any,
    rewards: Any = 0.0,
    discounts: Any = 0.0,
    next_beliefs: Any = 0.0,
    next_actions: Any = 0,
) -> np.ndarray:
    """Points from (points, options) beliefs. With a discount of 0, a point is a plain (belief, action)."""
    count, options = beliefs.shape
    points = np.empty((count, BELIEF + 2 * options))
    for column, values in enumerate((actions, next_actions, discounts, speakers, rewards)):
        points[:, column] = values
    points[:, BELIEF : BELIEF + options], points[:, BELIEF + options :] = beliefs, next_beliefs
    return points


fast = compiled(_nrt=False, forceinline=True, fastmath=True)


@fast
def _closeness(
    kernel: Kernel, one: np.ndarray, at: int, other: np.ndarray, other_at: int, options: int
) -> float:
    """Equation 13, less its variance, for the beliefs that start at `at` and `other_at`."""
    distance = 0.0
    for option in range(options):
        distance += (one[np.uint32(at + option)] - other[np.uint32(other_at + option)]) ** 2
    return math.exp(distance * (-0.5 / kernel.squared_lengthscale))


@fast
def _td_kernel(kernel: Kernel, p: np.ndarray, q: np.ndarray, options: int) -> float:
    """k_td = k(i, j) + γ_i γ_j k(i+1, j+1) - γ_i k(i+1, j) - γ_j k(i, j+1)   (6)"""
    total, following = 0.0, BELIEF + options
    if p[ACTION] == q[ACTION]:
        total += _closeness(kernel, p, BELIEF, q, BELIEF, options)
    if q[DISCOUNT] and p[ACTION] == q[NEXT_ACTION]:
        total -= q[DISCOUNT] * _closeness(kernel, p, BELIEF, q, following, options)
    if p[DISCOUNT] and p[NEXT_ACTION] == q[ACTION]:
        total -= p[DISCOUNT] * _closeness(kernel, p, following, q, BELIEF, options)
    if p[DISCOUNT] and q[DISCOUNT] and p[NEXT_ACTION] == q[NEXT_ACTION]:
        total += p[DISCOUNT] * q[DISCOUNT] * _closeness(kernel, p, following, q, following, options)
    return total * kernel.variance * kernel.speakers[np.uint32(p[SPEAKER]), np.uint32(q[SPEAKER])]


@compiled(_nrt=False, fastmath=True)
def _fill_matrix(kernel: Kernel, rows: np.ndarray, columns: np.ndarray, matrix: np.ndarray) -> None:
    options = (rows.shape[1] - BELIEF) // 2
    for row in range(len(rows)):
        for column in range(len(columns)):
            matrix[row, column] = _td_kernel(kernel, rows[row], columns[column], options)


def kernel_matrix(kernel: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    matrix = np.empty((len(rows), len(columns)))
    _fill_matrix(kernel, rows, columns, matrix)
    return matrix


@compiled(_nrt=False, fastmath=True)
def _add_values(
    kernel: Kernel,
    points: np.ndarray,
    weights: np.ndarray,
    beliefs: np.ndarray,
    speaker: int,
    values: np.ndarray,
) -> None:
    """Equation 17, for all actions at once: each point adds to its action and takes from its next action."""
    options = beliefs.shape[1]
    for index in range(len(points)):
        point = points[index]
        weight = weights[index] * kernel.variance * kernel.speakers[speaker, np.uint32(point[SPEAKER])]
        action, next_action = np.uint32(point[ACTION]), np.uint32(point[NEXT_ACTION])
        for row in range(len(beliefs)):
            values[row, action] += weight * _closeness(kernel, beliefs[row], 0, point, BELIEF, options)
            if point[DISCOUNT]:
                closeness = _closeness(kernel, beliefs[row], 0, point, BELIEF + options, options)
                values[row, next_action] -= weight * point[DISCOUNT] * closeness


class Mean(NamedTuple):
    """A posterior mean, Σ_i w_i k_td(·, z_i)."""

    kernel: Kernel
    points: np.ndarray
    weights: np.ndarray

    def at(self, points: np.ndarray) -> np.ndarray:
        """At a point with a discount, this is the temporal difference m(b, a) - γ m(b', a')."""
        return kernel_matrix(self.kernel, points, self.points) @ self.weights

    def action_values(self, beliefs: np.ndarray, speaker: int) -> np.ndarray:
        """(beliefs, options + 1): the mean of each option and, last, of ask."""
        values = np.zeros((len(beliefs), beliefs.shape[1] + 1))
        _add_values(
            self.kernel, self.points, self.weights, np.ascontiguousarray(beliefs, float), speaker, values
        )
        return values
