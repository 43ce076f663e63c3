"""How far to trust the model and the tracker, learnt from how well they foretell the rewards."""

import numpy as np

from agents.personal.model import SHARPNESS

TRACKER_WEIGHT = 0.2
# The prior's tails are heavy, so that the tracker can take over where the model does not fit the speech.
GRID = np.reshape(np.meshgrid(SHARPNESS * np.geomspace(1 / 16, 4, 13), np.linspace(0, 1.2, 7)), (2, -1)).T
LOG_PRIOR = -np.abs(np.log(GRID[:, 0] / SHARPNESS)) / 0.35 - np.abs(GRID[:, 1] - TRACKER_WEIGHT) / 0.25


class Trust:
    """A posterior, on a grid, over the weights of two log-likelihoods: the model's and the tracker's."""

    def __init__(self) -> None:
        self.log_posterior = LOG_PRIOR.copy()
        self.weights = np.array([SHARPNESS, TRACKER_WEIGHT])

    def update(
        self, scores: np.ndarray, priors: np.ndarray, actions: np.ndarray, verdicts: np.ndarray
    ) -> None:
        """`scores` is (rows, width, 2), from before these rows were learnt. A verdict is 1, 0 or NaN."""
        logits = np.where(priors[..., None] > 0, scores @ GRID.T, -np.inf)
        weights = priors[..., None] * np.exp(logits - logits.max(axis=1, keepdims=True))
        chosen = weights[np.arange(len(actions)), actions] / weights.sum(axis=1)
        foretold = verdicts[:, None] * chosen + (1 - verdicts[:, None]) * (1 - chosen)
        self.log_posterior += np.nansum(np.log(foretold + 1e-4), axis=0)
        posterior = np.exp(self.log_posterior - self.log_posterior.max())
        self.weights = posterior @ GRID / posterior.sum()
