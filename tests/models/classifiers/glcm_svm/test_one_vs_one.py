import numpy as np

from flawline_models.classifiers.glcm_svm.one_vs_one import vote


def test_most_votes_decide_and_the_smallest_margin_breaks_a_tie():
    # The columns are the pairs 0-1, 0-2 and 1-2.
    labels, confidences = vote(np.float32([(-0.1, 5, 0.1), (0.9, -0.2, 0.5)]), 3)
    assert labels.tolist() == [1, 0]
    assert confidences[0] > 0.5 > confidences[1]
