"""What a taught model finds."""

from flawline_models.evaluation.scoring import ScoringOptions
from flawline_models.evaluation.sets import read_split
from flawline_models.evaluation.trials import try_detector
from flawline_models.images import find_images, read_images
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach
from tests.needs import need_shared


def defects(taught, pixels):
    return Inspector([load_detector(taught)]).inspect(pixels).defects


def figures_on(name, method, blocks=None):
    root = need_shared(f"data/{name}")
    taught = teach(read_images(find_images(root / "train/good")), method)
    return taught, try_detector(load_detector(taught), read_split(root, "test"), ScoringOptions(blocks=blocks)).figures
