"""Seeds derived from names, alike in every process and numpy version."""

import hashlib

import numpy as np


def derive_seed(*names: object) -> int:
    """A 63-bit seed that depends on all of `names` and on nothing else."""
    digest = hashlib.sha256("\0".join(str(name) for name in names).encode("utf-8")).digest()
    return int.from_bytes(digest[:8], "little") >> 1


def stream(*names: object) -> np.random.RandomState:
    """A random stream for `names`. numpy freezes RandomState's output; Generator's may change."""
    return np.random.RandomState(divmod(derive_seed(*names), 2**32))
