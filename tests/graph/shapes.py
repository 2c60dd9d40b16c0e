import numpy as np


def apart(sizes, dimensions, seed=0, step=14):
    """Unit Gaussians of up to 16 dimensions, on a grid (or a line) with these steps."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    latent = rng.normal(size=(len(y), min(dimensions, 16)))
    latent[:, :2] += step * (np.column_stack(np.divmod(y, 20)) if dimensions > 1 else y[:, None])
    return latent @ np.linalg.qr(rng.normal(size=(dimensions, latent.shape[1])))[0].T, y
