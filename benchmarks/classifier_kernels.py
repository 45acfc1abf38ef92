"""The speed of the classifiers' kernels beside their peers, of naming a crop, and of the cnn over strips, on one core.

Run `python -m benchmarks.classifier_kernels`. It needs no data, and takes about a minute.
"""

from functools import partial

from flawline.runtime.threads import use_one_thread


def main() -> None:
    use_one_thread()
    import cv2
    import numpy as np
    from skimage.feature import graycomatrix, graycoprops
    from sklearn.linear_model import orthogonal_mp

    from flawline_drivers.camera.settings import SimulatedSettings
    from flawline_drivers.camera.simulated.web import SimulatedWeb
    from flawline_models.classifiers.contrast import lightness
    from flawline_models.classifiers.dictionary.coding import sparse_codes
    from flawline_models.classifiers.dictionary.learning import normalise_rows
    from flawline_models.classifiers.dictionary.patches import PATCH_PX, SPARSITY
    from flawline_models.classifiers.gabor import DIRECTIONS, SIGMA_PER_WAVELENGTH, gabor_responses, reach_px
    from flawline_models.classifiers.gabor_features import PAPER_WAVELENGTHS_PX
    from flawline_models.classifiers.glcm_svm.cooccurrence import FEATURES, LEVELS, cooccurrence_features
    from flawline_models.classifiers.glcm_svm.description import OFFSETS, PAPER_OFFSETS
    from flawline_models.evaluation.timing import QUIET, detector_mpx_s, seconds_each
    from flawline_models.loading import load_classifier, load_detector
    from flawline_models.training import train
    from tests.models.classifiers.samples import METHODS, examples

    def compare(what: str, ours: partial, peer_name: str, peer: partial) -> None:
        ours_s, peer_s = seconds_each(ours), seconds_each(peer)
        print(
            f"{what}: {ours_s * 1e6:,.0f} µs, {peer_name} {peer_s * 1e6:,.0f} µs: {peer_s / ours_s:.1f} times as fast"
        )

    def scikit_features(levels: np.ndarray, distances: list[int], angles: list[float]) -> list[np.ndarray]:
        matrices = graycomatrix(levels, distances, angles, LEVELS, symmetric=True, normed=True)
        return [graycoprops(matrices, name) for name in FEATURES[:4]]

    def filter_each(plane: np.ndarray, kernels: list[np.ndarray]) -> list[np.ndarray]:
        return [cv2.filter2D(plane, -1, kernel, borderType=cv2.BORDER_REFLECT) for kernel in kernels]

    leather = SimulatedWeb(SimulatedSettings(material="leather", width_px=512, defects_per_m=0)).lines(0, 512)
    kernels = [
        cv2.getGaborKernel((2 * reach_px(px) + 1,) * 2, SIGMA_PER_WAVELENGTH * px, angle, px, 1, phase, cv2.CV_32F)
        for px in PAPER_WAVELENGTHS_PX
        for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS
        for phase in (0, np.pi / 2)
    ]
    for side in (64, 96, 256):
        crop = leather[:side, :side].copy()
        levels, plane = crop // (256 // LEVELS), lightness(crop)
        for offsets, distances, angles in ((PAPER_OFFSETS, [8], [0]), (OFFSETS, [1, 3], np.arange(4) * np.pi / 4)):
            compare(
                f"Co-occurrence features of {side} px at {len(offsets)} offsets",
                partial(cooccurrence_features, levels, offsets),
                "scikit-image",
                partial(scikit_features, levels, distances, angles),
            )
        for step in (1, 2):
            compare(
                f"40 complex Gabor filters on {side} px, at every {step} px",
                partial(gabor_responses, plane, PAPER_WAVELENGTHS_PX, step),
                "cv2.filter2D",
                partial(filter_each, plane, kernels),
            )

    windows = np.lib.stride_tricks.sliding_window_view(lightness(leather), (PATCH_PX, PATCH_PX))
    patches = normalise_rows(windows[::12, ::12].reshape(-1, PATCH_PX**2))
    for count in (64, 1000):
        atoms, rows = patches[-100:], patches[:count]
        compare(
            f"Coding {count} patches by {SPARSITY} of 100 atoms",
            partial(sparse_codes, atoms, rows, SPARSITY),
            "scikit-learn",
            partial(orthogonal_mp, atoms.T, rows.T, n_nonzero_coefs=SPARSITY, precompute=True),
        )

    for colour in (False, True):
        found = examples(20, 1, shape=(160, 160), colour=colour)
        web = SimulatedWeb(SimulatedSettings(width_px=4096, defects_per_m=0, colour=colour)).lines(0, 1024)
        for method in ("cnn",) if colour else METHODS:
            model = train(found, method, settings={"steps": 1} if method == "cnn" else {})
            naming_s = seconds_each(partial(load_classifier(model).classify, web[:96, :96]))
            print(f"{method} names a {'colour' if colour else 'grey'} crop of 96 px in {naming_s * 1e3:.1f} ms")
            if method == "cnn":
                speed = detector_mpx_s(load_detector(model, QUIET), web, 4096)
                print(f"cnn as a detector, {'colour' if colour else 'grey'}, 4096 px wide: {speed:.0f} MPx/s")


if __name__ == "__main__":
    main()
