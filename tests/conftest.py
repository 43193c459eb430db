import matplotlib
import numpy as np
import pytest

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def seeded():
    """A model with no `random_state` draws its seed from NumPy's global generator."""
    np.random.seed(0)
