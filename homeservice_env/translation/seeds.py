"""Random streams that do not change with numpy's version."""

import numpy as np

from homeservice_env.errors import InputError


def random_stream(seed: int, purpose: int = 0) -> np.random.RandomState:
    if not 0 <= seed < 2**64:
        raise InputError(f"A seed is a whole number from 0 to 2**64 - 1, not {seed}.")
    return np.random.RandomState([*divmod(int(seed), 2**32), purpose])
