"""The classifiers' accuracy on the test splits of ../shared/data, after training on the training splits alone.

    python -m benchmarks.classifier_accuracy [METHOD ...] [--forms default paper] [--few] [--left-out] [--no-masks]

With no arguments it runs the three quick methods, in about a minute. The cnn takes 3 minutes for each set.
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flawline_models.classifiers.features import balanced_accuracy
from flawline_models.core.classifier import GOOD, UNKNOWN
from flawline_models.examples import Example, read_examples
from flawline_models.loading import load_classifier
from flawline_models.naming import classify_picture
from flawline_models.training import train

DATA = Path(__file__).parents[2] / "shared/data"
FORMS = {"default": {}, "paper": {"form": "paper"}, "dfdl": {"form": "paper", "codes": "dfdl"}}


def trial(title: str, method: str, form: str, seen: Sequence[Example], unseen: Sequence[Example]) -> None:
    start = time.process_time()
    classifier = load_classifier(train(seen, method, settings=FORMS[form]))
    seconds = time.process_time() - start
    labels = np.array([example.label for example in unseen])
    guesses = np.array([classify_picture(classifier, example.pixels).label for example in unseen])
    print(
        f"{title}, {method}, {form}: balanced accuracy {balanced_accuracy(labels, guesses):.3f}, good or defect "
        f"{np.mean((labels == GOOD) == (guesses == GOOD)):.3f}, unknown {np.count_nonzero(guesses == UNKNOWN)} and "
        f"good {np.count_nonzero(guesses == GOOD)} of {len(unseen)}, trained in {seconds:.0f} CPU s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("methods", nargs="*", default=["glcm-svm", "gabor-lle", "dictionary"])
    parser.add_argument("--forms", nargs="+", default=["default"], choices=FORMS, help="dfdl is for dictionary")
    parser.add_argument("--sets", nargs="+", default=["leather", "tilda-patches"])
    parser.add_argument("--few", action="store_true", help="train on 5, 10 and 15 evenly spaced pictures a class")
    parser.add_argument("--left-out", action="store_true", help="train without each class in turn, and test on it")
    parser.add_argument("--no-masks", action="store_true")
    args = parser.parse_args()
    for name in args.sets:
        masks = DATA / name / "ground_truth"
        seen = read_examples(DATA / name / "train", masks if masks.exists() and not args.no_masks else None)
        unseen = read_examples(DATA / name / "test")
        classes = {label: [e for e in seen if e.label == label] for label in sorted({e.label for e in seen})}
        trials = {name: (seen, unseen)}
        if args.few:
            trials = {
                f"{name}, {count} a class": (
                    [own[(2 * at + 1) * len(own) // (2 * count)] for own in classes.values() for at in range(count)],
                    unseen,
                )
                for count in (5, 10, 15)
            }
        if args.left_out:
            trials = {
                f"{name} without {out}": ([e for e in seen if e.label != out], [e for e in unseen if e.label == out])
                for out in classes
                if out != GOOD
            }
        for title, splits in trials.items():
            for method in args.methods:
                for form in args.forms:
                    trial(title, method, form, *splits)


if __name__ == "__main__":
    main()
