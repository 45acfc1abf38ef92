"""The speed of nmf's and bilateral's kernels beside their peers, and of the whole detectors, on one core.

Run `python benchmarks/detector_kernels.py`. It needs no data, and takes about 20 seconds.
"""

import warnings
from functools import partial

from flawline.runtime.threads import use_one_thread


def main() -> None:
    use_one_thread()
    import cv2
    import numpy as np
    from sklearn.decomposition import NMF

    from flawline_drivers.camera.settings import SimulatedSettings
    from flawline_drivers.camera.simulated.web import SimulatedWeb
    from flawline_models.detectors.bilateral.grid import bilateral_filter
    from flawline_models.detectors.nmf.factoring import factor_blocks
    from flawline_models.detectors.nmf.paper import ITERATIONS, rank_for
    from flawline_models.evaluation.timing import QUIET, detector_mpx_s, seconds_each
    from flawline_models.loading import load_detector, teach

    warnings.filterwarnings("ignore", "The multiplicative update")
    webs = {
        method: SimulatedWeb(SimulatedSettings(material=material, width_px=4096, defects_per_m=0)).lines(0, 1024)
        for method, material in (("nmf", "weave"), ("bilateral", "leather"))
    }
    for rows, columns in ((24, 26), (16, 21), (36, 26)):
        rank = rank_for(rows, columns)
        blocks = webs["nmf"][:rows, : 128 * columns].reshape(rows, 128, columns).swapaxes(0, 1).astype(np.float32)
        peer = NMF(rank, init="nndsvd", solver="mu", max_iter=ITERATIONS, tol=0)
        ours_s = seconds_each(partial(factor_blocks, blocks, rank, ITERATIONS)) / len(blocks)
        peer_s = seconds_each(partial(peer.fit_transform, blocks[0]))
        print(
            f"NMF of a {rows}×{columns} block at rank {rank}: {ours_s * 1e6:.0f} µs, "
            f"scikit-learn {peer_s * 1e6:.0f} µs: {peer_s / ours_s:.0f} times as fast"
        )

    leather = SimulatedWeb(SimulatedSettings(material="leather", width_px=2048, defects_per_m=20)).lines(0, 512)
    ours_s = seconds_each(lambda: bilateral_filter(leather, 8, 30))
    peer_s = seconds_each(lambda: cv2.bilateralFilter(leather, -1, 30, 8))
    # OpenCV's default window ends at 1.5 σ. One of 4 σ is exact to within rounding.
    part = np.ascontiguousarray(leather[:, :512])
    psnr = cv2.PSNR(bilateral_filter(part, 8, 30), cv2.bilateralFilter(part, 65, 30, 8))
    print(
        f"Bilateral filter: {leather.size / ours_s / 1e6:.0f} MPx/s, OpenCV {leather.size / peer_s / 1e6:.1f} MPx/s: "
        f"{peer_s / ours_s:.0f} times as fast, at {psnr:.1f} dB PSNR against the exact filter"
    )

    for method, web in webs.items():
        for form in ("default", "paper"):
            detector = load_detector(teach([web[:, :512]], method, settings={"form": form}), QUIET)
            print(f"Detector {method}, {form} form, 4096 px wide: {detector_mpx_s(detector, web, 4096):.0f} MPx/s")


if __name__ == "__main__":
    main()
