"""The labelled data that the benchmarks read. Each loader gives rows and their classes."""

import gzip
import os
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.preprocessing import normalize, scale

FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
LABELLED = (
    *("agnews", "banking77", "caltech", "cifar100", "clinc150", "mnist", "pendigits"),
    *("searchsnippets", "stackoverflow", "tweet", "usps", "worm", "fashion"),
)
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


def suite(shared):
    """Gagolewski's sets by name: rows, and labellings × rows in which -1 is noise."""
    sets = {}
    for path in sorted((shared / "suite").glob("*/*.data.gz")):
        name = path.name.removesuffix(".data.gz")
        labellings = [np.loadtxt(each, int) - 1 for each in path.parent.glob(f"{name}.labels*")]
        sets[name] = np.loadtxt(path), np.array(labellings)
    return sets


def noise_mix(intents, shared):
    """The first intents of clinc150 and its out-of-scope queries, and which rows are those."""
    X, y = load("clinc150", shared)
    with np.load(shared / "noise" / "clinc_out_of_scope.npz") as arrays:
        mixed = normalize(np.vstack([X[y < intents], arrays["X"].astype(np.float32)]))
    return mixed, np.arange(len(mixed)) >= np.count_nonzero(y < intents)


def variants(shared):
    """Small tables, and parts of the labelled sets with fewer classes or fewer rows a class."""
    wine, kinds = load_wine(return_X_y=True)
    sets = {
        "digits": load_digits(return_X_y=True),
        "wine": (scale(wine), kinds),
        "iris": load_iris(return_X_y=True),
    }
    rng = np.random.default_rng(0)
    counts = {"banking77": 10, "cifar100": 15, "clinc150": 20, "stackoverflow": 4, "mnist": 4}
    for name, count in counts.items():
        X, y = load(name, shared)
        some = np.isin(y, rng.choice(y.max() + 1, count, replace=False))
        few = rng.choice(len(y), 3000, replace=False)
        sets[f"{name}, {count} classes"] = X[some], y[some]
        sets[f"{name}, 3,000 rows"] = X[few], y[few]
    return {name: (X.astype(np.float32), y) for name, (X, y) in sets.items()}


def fashion_train():
    """The 60,000 training images, as uint8."""
    return _fashion("train")


def _fashion(split):
    def read(kind, header):
        content = gzip.decompress((FASHION / f"{split}-{kind}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)
