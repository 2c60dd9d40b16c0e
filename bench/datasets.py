"""The labelled data that the benchmarks read. Each loader gives rows and their classes."""

import gzip
import os
from pathlib import Path

import numpy as np

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
EMBEDDINGS = ("banking77", "clinc150", "stackoverflow", "tweet", "mnist", "fashion", "pendigits")
TEXTS = ("agnews", "banking77", "clinc150", "searchsnippets", "stackoverflow", "tweet")
SHAPES = ("aggregation", "d31", "flame", "jain", "r15", "s2", "spiral")


def shared_folder():
    """Where `labelled/` and `shapes/` are, unless an option says otherwise."""
    return Path(os.environ.get("GPUDPC_SHARED", "../shared"))


def load(name, shared):
    if name == "fashion":
        X, y = _fashion("t10k")
    elif name in SHAPES:
        table = np.loadtxt(shared / "shapes" / f"{name}.csv", delimiter=",", skiprows=1)
        X, y = table[:, :2], table[:, 2]
    else:
        with np.load(shared / "labelled" / f"{name}.npz") as arrays:
            X, y = arrays["X"], arrays["y"]
    return X.astype(np.float32), np.unique(y, return_inverse=True)[1]


def stacked_texts(shared):
    """The six text sets as one, at unit length. No class is in two of them."""
    sets = [load(name, shared) for name in TEXTS]
    firsts = np.cumsum([0, *(y.max() + 1 for _, y in sets)])
    X = np.vstack([X for X, _ in sets])
    y = np.concatenate([y + first for (_, y), first in zip(sets, firsts, strict=False)])
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def fashion_train():
    """The 60,000 training images, as uint8."""
    return _fashion("train")


def _fashion(split):
    def read(kind, header):
        content = gzip.decompress((FASHION / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)
