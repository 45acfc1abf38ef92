"""Marking a defect pixel by pixel, from the 40 Gabor magnitudes at each place."""

from dataclasses import dataclass

import numpy as np

from flawline_models.classifiers.contrast import lightness
from flawline_models.classifiers.crops import Crops
from flawline_models.classifiers.features import squared_distances
from flawline_models.classifiers.gabor import gabor_responses, reach_px
from flawline_models.classifiers.gabor_features import PAPER_WAVELENGTHS_PX, magnitudes
from flawline_models.classifiers.saliency import crop_within
from flawline_models.core.arrays import Floats
from flawline_models.core.strips import Pixels

_TILE_PX, _STEP_PX = 128, 4
_CROPS, _GOOD_PER_CROP = 128, 4


@dataclass(frozen=True, slots=True)
class DefectMapper:
    """Holds the features of typical places of good material, and of defects."""

    good: Floats
    bad: Floats

    @classmethod
    def fit(cls, crops: Crops, random: np.random.Generator) -> DefectMapper:
        """A crop's defect is taken to be its place that is least like good material, within the mask if it has one."""

        def rows(index: int) -> Floats:
            features = _features(lightness(crops[index]), _STEP_PX)
            return features.reshape(-1, features.shape[2])

        goods, bads = (
            random.permutation(np.flatnonzero(kind))[:_CROPS] for kind in (~crops.labels.astype(bool), crops.labels)
        )
        good = np.concatenate([random.choice(rows(index), _GOOD_PER_CROP * _CROPS // len(goods)) for index in goods])
        bad = []
        for index in bads:
            features, location = rows(index), crops.locations[index]
            distances = _nearest_squared_distances(features, good)
            if (mask := crops.examples[location.picture].mask) is not None:
                sampled = np.s_[_STEP_PX // 2 :: _STEP_PX]
                inside = crop_within(mask, location.place, crops.side_px)[sampled, sampled]
                distances += distances.max() * (inside != 0).ravel()
            bad.append(features[distances.argmax()])
        return cls(good, np.array(bad))

    def defect_map(self, pixels: Pixels) -> Floats:
        """Each pixel's fuzzy membership of the defects, by its nearest place of each kind."""
        light, reach = lightness(pixels), reach_px(max(PAPER_WAVELENGTHS_PX))
        membership = np.empty_like(light)
        for top in range(0, len(light), _TILE_PX):
            for left in range(0, light.shape[1], _TILE_PX):
                y, x = min(top, reach), min(left, reach)
                tile = light[top - y : top + _TILE_PX + reach, left - x : left + _TILE_PX + reach]
                features = _features(tile, 1)[y : y + _TILE_PX, x : x + _TILE_PX]
                rows = features.reshape(-1, features.shape[2])
                good, bad = (_nearest_squared_distances(rows, known) for known in (self.good, self.bad))
                shares = good / (good + bad + 1e-6)
                membership[top : top + _TILE_PX, left : left + _TILE_PX] = shares.reshape(len(features), -1)
        return membership


def _features(light: Floats, step_px: int) -> Floats:
    """(row, column, filter), with the directions in order of strength, so that a defect may lie any way."""
    sizes = np.sort(magnitudes(gabor_responses(light, PAPER_WAVELENGTHS_PX, step_px)).transpose(2, 3, 0, 1))
    features: Floats = np.sqrt(sizes.reshape(*sizes.shape[:2], -1) * np.float32(100))
    return features


def _nearest_squared_distances(rows: Floats, known: Floats) -> Floats:
    least: Floats = squared_distances(known, rows).min(0)
    return least
