"""The fit of src/gaussian-mixture.ts in scikit-learn, from the same start. It gives the test's figures, and a time to compare."""

import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

warnings.simplefilter("ignore", ConvergenceWarning)
x = np.loadtxt(Path(__file__).parents[1] / "data/digits.csv", delimiter=",", skiprows=1)[:, :64] / 16
mixture = GaussianMixture(
    10,
    reg_covar=0.01,
    tol=0,
    max_iter=50,
    init_params="random",
    weights_init=np.full(10, 0.1),
    means_init=x[:10],
    precisions_init=np.tile(np.eye(64), (10, 1, 1)),
)
start = time.perf_counter()
mixture.fit(x)
elapsed = time.perf_counter() - start

print(f"log-likelihood of a digit: {mixture.score(x):.8f}")
print("weights:", *(f"{weight:.4f}" for weight in mixture.weights_))
print(f"time for 50 steps: {1000 * elapsed:.0f} ms")
