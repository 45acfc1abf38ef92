import onnx
import pytest
from onnx import TensorProto

from flawline_models.detectors.imported.importing import import_onnx
from flawline_models.errors import InputError
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector
from tests.models.detectors.materials import grain, tiny_network, with_holes

GOOD = [grain(seed) for seed in range(3)]


def boxes(model, strip_lines=512):
    pixels = with_holes(grain(9, 700), [(200, 600)])
    return Inspector([load_detector(model)]).inspect(pixels, strip_lines).defects


@pytest.mark.parametrize(
    ("shape", "options", "tile"),
    [
        (("batch", 3, "height", "width"), {"resize": 96}, (96, 96)),
        ((4, 3, 128, 128), {}, (128, 128)),
        ((1, 1, 50, 90), {}, (50, 90)),
        ((1, 128, 128, 3), {"kind": TensorProto.UINT8}, (128, 128)),
        ((1, 3, 384, 384), {"kind": TensorProto.FLOAT16, "resize": 192}, (384, 384)),
    ],
)
def test_the_interface_is_read_from_the_file(tmp_path, shape, options, tile):
    model = import_onnx(tiny_network(tmp_path / "net.onnx", shape, **options), GOOD)
    interface = model.data.values["interface"]
    assert (interface["height"], interface["width"], interface["output"]) == (*tile, "anomaly_map")
    (tmp_path / "net.onnx.data").unlink()
    (box,) = boxes(model)
    assert abs(box.x + box.width / 2 - 200) <= 4 and abs(box.y + box.height / 2 - 600) <= 4
    assert boxes(model, 96) == [box]


def test_a_threshold_stays_under_a_clipped_maps_ceiling(tmp_path):
    model = import_onnx(tiny_network(tmp_path / "net.onnx", gain=13), GOOD)
    assert model.data.values["threshold"] < 1 and "ends at 1" in model.manifest.made["report"][1]
    assert boxes(model)


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        ({"gain": 0}, {}, "would find nothing"),
        ({}, {"levels": "0-255"}, "would find nothing"),
        ({}, {"output": "pred_score"}, "not one map"),
        ({}, {"output": "heat"}, "it has: pred_score, pred_label, anomaly_map"),
        ({"shape": (1, 3, 128, 128)}, {"tile_px": 256}, "only tiles of 128×128"),
        ({"shape": (1, 5, 128, 128)}, {}, "channels is 5"),
        ({"gain": float("nan")}, {}, "not numbers|would find nothing"),
        ({}, {"tile": 3}, "settings are: tile_px"),
    ],
)
def test_a_network_that_cannot_work_is_refused(tmp_path, options, settings, message):
    with pytest.raises(InputError, match=message):
        import_onnx(tiny_network(tmp_path / "net.onnx", **options), GOOD, settings=settings)


def test_a_damaged_file_is_named(tmp_path):
    path = tiny_network(tmp_path / "net.onnx")
    graph = onnx.load(path)
    graph.graph.node[0].op_type = "Unheard"
    (tmp_path / "net.onnx.data").unlink()
    whole = graph.SerializeToString()
    for content in (path.read_bytes(), b"", b"not a network", whole[:200], whole):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"net\.onnx: .*[Ee]xport it"):
            import_onnx(path, GOOD)
    with pytest.raises(InputError, match="Check the path"):
        import_onnx(tmp_path / "absent.onnx", GOOD)
