"""Made-up materials, a tiny network with anomalib's interface, and models of them that are taught once."""

import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from flawline_models.detectors.imported.importing import import_onnx
from flawline_models.images import write_image
from flawline_models.loading import teach
from flawline_models.model_file import parse_model

KINDS = ("nmf", "nmf paper", "bilateral", "bilateral paper", "imported")


def check(seed, lines=256, width=320, repeat=(22, 27)):
    """A gingham that starts anywhere in its repeat, with some wobble and noise."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:lines, :width] + random.uniform(0, 100, (2, 1, 1))
    y, x = y + np.sin(x / 60), x + np.sin(y / 70)
    stripes = np.tanh(3 * np.sin(2 * np.pi * y / repeat[0])) + np.tanh(3 * np.sin(2 * np.pi * x / repeat[1]))
    return np.uint8(np.clip(120 + 22 * stripes + random.normal(0, 3, y.shape), 0, 255))


def grain(seed, lines=256, width=320):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 22, (lines, width)), (0, 0), 1)
    return np.uint8(np.clip(120 + noise, 0, 255))


def material(kind, seed, lines=256, width=320):
    return (check if kind.startswith("nmf") else grain)(seed, lines, width)


def with_holes(pixels, places, radius=9):
    pixels = pixels.copy()
    for place in places:
        cv2.circle(pixels, place, radius, (12, 12, 12), -1)
    return pixels


def tiny_network(path, shape=("batch", 3, "height", "width"), *, resize=64, gain=1.5, kind=TensorProto.FLOAT):
    """Like an anomalib export: RGB from 0 to 1, resized within, with four outputs and a map that is clipped at 1."""
    constants = {
        "level": np.float32(120 / 255),
        "unit": np.float32(255 if kind == TensorProto.UINT8 else 1),
        "gain": np.float32(gain),
        "zero": np.float32(0),
        "half": np.float32(0.5),
        "one": np.float32(1),
        "size": np.array([resize, resize]),
    }
    node = helper.make_node
    nodes = [
        node("Cast", ["input"], ["cast"], to=TensorProto.FLOAT),
        node("Transpose", ["cast"], ["planes"], perm=[0, 3, 1, 2] if shape[3] == 3 else [0, 1, 2, 3]),
        node("Resize", ["planes", "", "", "size"], ["resized"], axes=[2, 3], mode="linear"),
        node("Div", ["resized", "unit"], ["scaled"]),
        node("ReduceMean", ["scaled", "channels"], ["grey"]),
        node("AveragePool", ["grey"], ["smooth"], kernel_shape=[5, 5], pads=[2, 2, 2, 2]),
        node("Sub", ["smooth", "level"], ["signed"]),
        node("Abs", ["signed"], ["apart"]),
        node("Mul", ["apart", "gain"], ["raw"]),
        node("Clip", ["raw", "zero", "one"], ["anomaly_map"]),
        node("ReduceMax", ["anomaly_map", "sides"], ["pred_score"], keepdims=0),
        node("Greater", ["pred_score", "half"], ["pred_label"]),
        node("Greater", ["anomaly_map", "half"], ["pred_mask"]),
    ]
    constants |= {"channels": np.array([1]), "sides": np.array([2, 3])}
    outputs = [
        helper.make_tensor_value_info("pred_score", TensorProto.FLOAT, [shape[0], 1]),
        helper.make_tensor_value_info("pred_label", TensorProto.BOOL, [shape[0], 1]),
        helper.make_tensor_value_info("anomaly_map", TensorProto.FLOAT, [shape[0], 1, resize, resize]),
        helper.make_tensor_value_info("pred_mask", TensorProto.BOOL, [shape[0], 1, resize, resize]),
    ]
    weights = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "tiny", [helper.make_tensor_value_info("input", kind, shape)], outputs, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}.data", size_threshold=0)
    return path


def learn(kind, images):
    method, _, form = kind.partition(" ")
    if method != "imported":
        paper = {"form": form} | ({"deviations": 8} if method == "nmf" else {})
        return teach(images, method, settings=paper if form else {})
    with tempfile.TemporaryDirectory() as folder:
        return import_onnx(tiny_network(Path(folder) / "tiny.onnx", resize=72), images)


@cache
def model(kind):
    """As it comes back from its file."""
    return parse_model(learn(kind, [material(kind, seed) for seed in range(4)]).to_bytes(), kind)


def write_set(root, draw=grain, classes=("hole", "scratch"), train=0):
    """A small set in MVTec AD's layout. One hole in the test split is marked but invisible."""
    seeds = iter(range(100, 1000))
    for split, good, each in (("train", 6, train), ("test", 3, 3)):
        for index in range(good):
            write_image(root / split / "good" / f"{index}.png", draw(next(seeds), 192, 192))
        for label in classes:
            for index in range(each):
                pixels, mask, at = draw(next(seeds), 192, 192), np.zeros((192, 192), np.uint8), 50 + 15 * index
                if label == "scratch":
                    cv2.line(mask, (at, 30), (at + 30, 160), 255, 3)
                else:
                    cv2.circle(mask, (at, 100), 8, 255, -1)
                if (split, label, index) != ("test", "hole", 2):
                    pixels[mask > 0] = 230 if label == "scratch" else 12
                write_image(root / split / label / f"{split}{index}.png", pixels)
                write_image(root / "ground_truth" / label / f"{split}{index}_mask.png", mask)
    return root
