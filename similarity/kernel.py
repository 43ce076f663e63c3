"""The speaker kernel of the paper's section 3.4: an RBF kernel over features of the speakers."""

from collections.abc import Mapping, Sequence

import numpy as np

from homeservice_env.errors import InputError, listing

# The paper's l², for features that are fractions.
SQUARED_LENGTHSCALES = {"intelligibility": 0.5, "accuracy": 4.0}
# I-vectors and other embeddings have no natural scale, so they are given one, and then the paper's l².
MEDIAN_SQUARED_DISTANCE, EMBEDDING_SQUARED_LENGTHSCALE = 16.0, 8.0


def speaker_kernel(speakers: Sequence[Mapping[str, np.ndarray]], features: str) -> np.ndarray:
    """k(s, s') = exp(-|s - s'|² / (2 l²)) between all `speakers`, each a mapping of named features.

    `features` is one name, or several joined by "+", whose kernels are multiplied.
    """
    exponent = np.zeros((len(speakers), len(speakers)))
    for name in (part.strip() for part in features.split("+")):
        if any(name not in speaker for speaker in speakers):
            raise InputError(
                f"This needs the speaker feature {name!r}, but the home has only: {listing(speakers[0])}. "
                "`homeservice enrol` makes i-vectors from audio, and takes other features with --features."
            )
        distances = squared_distances(
            np.array([np.ravel(speaker[name]) for speaker in speakers], dtype=float)
        )
        if name in SQUARED_LENGTHSCALES:
            exponent += distances / (2 * SQUARED_LENGTHSCALES[name])
        elif distances.any():
            median = np.median(distances[distances > 0])
            exponent += distances * MEDIAN_SQUARED_DISTANCE / median / (2 * EMBEDDING_SQUARED_LENGTHSCALE)
    return np.exp(-exponent)


def squared_distances(vectors: np.ndarray) -> np.ndarray:
    return np.array([np.square(vectors - vector).sum(axis=1) for vector in vectors])
