"""Random streams that depend on a seed and an identity, never on the order of work."""

import hashlib

import numpy as np


def rng(seed: int, *identity: object) -> np.random.Generator:
    """The generator for one purpose. Parts of the identity count by their text.

    >>> rng(7, "user", 1).random() == rng(7, "user", "1").random() != rng(7, "user", 2).random()
    True
    """
    digest = hashlib.blake2b("\0".join(map(str, (seed, *identity))).encode(), digest_size=16)
    return np.random.default_rng(int.from_bytes(digest.digest()))
