"""Reading an ONNX file, and working out what its network takes and gives."""

from pathlib import Path

import numpy as np
import onnx
from pydantic import ValidationError

from flawline_models.detectors.imported.network import MAX_TILE_PX, MIN_TILE_PX, ImportedNetwork, Interface
from flawline_models.detectors.imported.settings import ImportSettings
from flawline_models.errors import InputError
from flawline_models.model_file import MAX_BYTES

_ANOMALIB_MAP = "anomaly_map"
_USUAL_TILE_PX, _OTHER_TILE_PX = 256, 320
_MAX_GRAPH_BYTES = MAX_BYTES - (16 << 20)


def read_graph(path: Path) -> onnx.ModelProto:
    """The network with its weights, also those that the exporter put in a file beside it."""
    try:
        too_large = path.stat().st_size > _MAX_GRAPH_BYTES
        graph = None if too_large else onnx.load(path, format="protobuf")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}. Check the path.") from error
    except Exception as error:  # Protocol Buffers' and ONNX's errors share no base.
        raise InputError(
            f"this is not a whole ONNX model ({_cause(error)}). Export it again, and keep any .data file beside it."
        ) from error
    if graph is None or graph.ByteSize() > _MAX_GRAPH_BYTES:
        raise InputError("the network is over the limit of 1 GiB. Export a smaller one.")
    return graph


def open_network(graph: onnx.ModelProto, data: bytes, settings: ImportSettings) -> ImportedNetwork:
    """A network that has run once. `data` is the graph's bytes."""
    interface, free_size = _interface(graph.graph, settings)
    try:
        network = ImportedNetwork(data, interface, "cpu")
        size = _map_size(network)
        if free_size and settings.tile_px is None and size != (interface.height, interface.width):
            # An export that resizes its input draws a map of the size that it was trained on, whatever it is given.
            network.interface = interface.model_copy(update={"height": _OTHER_TILE_PX, "width": _OTHER_TILE_PX})
            resizes = _map_size(network) == size and min(size) >= MIN_TILE_PX and max(size) <= MAX_TILE_PX
            network.interface = interface.model_copy(update={"height": size[0], "width": size[1]} if resizes else {})
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no base.
        raise InputError(
            f"ONNX Runtime cannot run it on tiles of {interface.width}×{interface.height} px ({_cause(error)}). "
            "Give the size that it was trained on with --set tile_px=N, or export it again with opset 18."
        ) from error
    return network


def _map_size(network: ImportedNetwork) -> tuple[int, ...]:
    shape = network.interface.height, network.interface.width
    return network.raw_maps([np.random.default_rng(0).integers(0, 256, shape, np.uint8)]).shape[1:]


def _interface(graph: onnx.GraphProto, settings: ImportSettings) -> tuple[Interface, bool]:
    """The interface, and whether the file leaves the tile's size open."""
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    if len(inputs) != 1 or len(shape := _shape(inputs[0])) != 4:
        raise InputError("the network must have one input, a batch of pictures with four dimensions. Export it so.")
    channels_last = shape[1] not in (1, 3) and shape[3] in (1, 3)
    batch, channels, height, width = (shape[0], shape[3], shape[1], shape[2]) if channels_last else shape
    if settings.tile_px and {height, width} - {0, settings.tile_px}:
        raise InputError(f"the network takes only tiles of {width}×{height} px. Leave out --set tile_px.")
    number_type = onnx.helper.tensor_dtype_to_np_dtype(inputs[0].type.tensor_type.elem_type).name
    if number_type == "uint8" and settings.levels not in (None, "0-255"):
        raise InputError("the network takes whole numbers from 0 to 255. Leave out --set levels.")
    try:
        interface = Interface.model_validate(
            {
                "input": inputs[0].name,
                "output": _output(graph, settings.output),
                "batch": batch or 1,
                "height": height or settings.tile_px or _USUAL_TILE_PX,
                "width": width or settings.tile_px or _USUAL_TILE_PX,
                "channels": channels or 3,
                "channels_last": channels_last,
                "number_type": number_type,
                "levels": settings.levels or ("0-255" if number_type == "uint8" else "0-1"),
            }
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"its input's {first['loc'][0]} is {first['input']}: {first['msg'].lower()}. Export it again."
        ) from error
    return interface, not (height or width)


def _output(graph: onnx.GraphProto, wanted: str | None) -> str:
    names = [value.name for value in graph.output]
    maps = [value.name for value in graph.output if len(_shape(value)) not in (1, 2)]
    if (wanted or _ANOMALIB_MAP) in names:
        return wanted or _ANOMALIB_MAP
    if wanted is None and len(maps) == 1:
        return str(maps[0])
    raise InputError(
        f"it is not clear which output is a map of defects; it has: {', '.join(names)}. "
        "Name one with --set output=NAME, or export the network with a map."
    )


def _shape(value: onnx.ValueInfoProto) -> list[int]:
    """0 stands for a size that is left open."""
    return [max(0, side.dim_value) for side in value.type.tensor_type.shape.dim]


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
