import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from flawline_models.classifiers.ls_svm import LeastSquaresSvm, kernel, solve
from tests.models.classifiers.samples import normal


def test_the_least_squares_svm_solves_suykens_system(random):
    rows, new, costs = normal(random, 40, 4), normal(random, 9, 4), random.uniform(1, 9, 40).astype(np.float32)
    sides = np.sign(rows[:, :1] * rows[:, 1:2])
    system = np.block([[np.zeros((1, 1)), np.ones((1, 40))], [np.ones((40, 1)), rbf_kernel(rows, gamma=0.0718)]])
    bias, *alphas = np.linalg.solve(system + np.diag([0, *1 / costs]), [0, *sides[:, 0]])
    gain = np.float32(0.0718**0.5)
    svm = LeastSquaresSvm(gain * rows, solve(kernel(gain * rows, gain * rows), sides, costs), gain)
    np.testing.assert_allclose(svm(new)[:, 0], rbf_kernel(new, rows, gamma=0.0718) @ alphas + bias, atol=1e-3)
