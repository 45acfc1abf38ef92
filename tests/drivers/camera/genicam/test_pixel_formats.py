import cv2
import numpy as np
import pytest
from harvesters.util.pfnc import dict_by_names
from hypothesis import given
from hypothesis import strategies as st

from flawline_drivers.camera.genicam.pixel_formats import PixelDecoder, pixel_format
from flawline_drivers.errors import SetupError


def decode(name, data, width, lines, padding=0, decoder=None):
    return (decoder or PixelDecoder()).decode(np.frombuffer(data, np.uint8), pixel_format(name), width, lines, padding)


@pytest.mark.parametrize(
    ("name", "data", "pixels"),
    [
        ("Mono8", "00 7f ff", [0, 127, 255]),
        ("Mono10", "0000 0002 ff03", [0, 0x8020, 0xFFFF]),
        ("Mono12", "bc0a 2301 ff0f", [0xABCA, 0x1231, 0xFFFF]),
        ("Mono14", "0100 ff3f", [4, 0xFFFF]),
        ("Mono16", "3412 ffff", [0x1234, 0xFFFF]),
        ("Mono10p", "ff 03 00 60 00", [0xFFFF, 0, 0x8020, 0x0040]),
        ("Mono12p", "bc 3a 12", [0xABCA, 0x1231]),
        ("Mono10Packed", "ff 13 80", [0xFFFF, 0x8060]),
        ("Mono12Packed", "ab 3c 12", [0xABCA, 0x1231]),
        ("RGB8", "010203 040506", [[1, 2, 3], [4, 5, 6]]),
        ("BGR8", "010203", [[3, 2, 1]]),
        ("RGBa8", "010203ff", [[1, 2, 3]]),
        ("BGRa8", "010203ff", [[3, 2, 1]]),
        ("RGB10", "ff03 0000 0002", [[0xFFFF, 0, 0x8020]]),
        ("BGR12", "bc0a 2301 ff0f", [[0xFFFF, 0x1231, 0xABCA]]),
        ("RGB16", "0100 0200 0300", [[1, 2, 3]]),
    ],
)
def test_known_bytes(name, data, pixels):
    assert decode(name, bytes.fromhex(data), len(pixels), 1).tolist() == [pixels]


def pack(values, bits, packing):
    """The convention's layouts, a sample at a time."""
    if packing == "p":
        stream = sum(value << (bits * index) for index, value in enumerate(values))
        return stream.to_bytes(-(-bits * len(values) // 8), "little")
    if packing == "Packed":
        low = bits - 8
        pairs = zip(values[::2], [*values[1::2], 0], strict=False)
        data = b"".join(bytes([a >> low, a % (1 << low) | b % (1 << low) << 4, b >> low]) for a, b in pairs)
        return data[: -(-12 * len(values) // 8)]
    return np.array(values, "u1" if bits == 8 else "<u2").tobytes()


DEPTHS = [(8, ""), (10, ""), (12, ""), (16, ""), (10, "p"), (12, "p"), (10, "Packed"), (12, "Packed")]


@pytest.mark.parametrize(("bits", "packing"), DEPTHS)
@given(width=st.integers(1, 9), lines=st.integers(1, 4), padding=st.integers(0, 3))
def test_any_size_and_padding_comes_back_in_new_memory(bits, packing, width, lines, padding):
    values = np.random.default_rng(width).integers(0, 1 << bits, (lines, width))
    rows = values.tolist() if padding else [values.ravel().tolist()]
    data = bytearray((b"\xee" * padding).join(pack(row, bits, packing) for row in rows))
    pixels = decode(f"Mono{bits}{packing}", data, width, lines, padding)
    data[:] = bytes(len(data))
    assert pixels.flags.c_contiguous
    assert np.array_equal(pixels >> (8 * pixels.itemsize - bits), values)


@pytest.mark.parametrize(("bits", "packing"), DEPTHS)
@pytest.mark.parametrize("tile", ["RGGB", "GRBG", "GBRG", "BGGR"])
def test_each_bayer_pattern_gives_the_scene_colour(tile, bits, packing):
    colour = {"R": 200, "G": 90, "B": 20}
    mosaic = np.tile(np.reshape([colour[cell] << (bits - 8) for cell in tile], (2, 2)), (2, 4))
    pixels = decode(f"Bayer{tile[:2]}{bits}{packing}", pack(mosaic.ravel().tolist(), bits, packing), 8, 4)
    assert pixels.shape == (4, 8, 3)
    assert (pixels >> (8 * pixels.itemsize - 8) == [200, 90, 20]).all()


@pytest.mark.parametrize("height", [2, 6])
def test_short_bayer_frames_join_without_seams(height):
    mosaic, decoder = np.random.default_rng(0).integers(0, 256, (24, 16), np.uint8), PixelDecoder()
    frames = [decode("BayerRG8", frame.tobytes(), 16, height, 0, decoder) for frame in np.split(mosaic, 24 // height)]
    assert np.array_equal(np.concatenate(frames)[2:], cv2.cvtColor(mosaic, cv2.COLOR_BayerRGGB2RGB)[1:-1])


def test_each_standard_format_is_sized_as_its_code_says_or_refused_by_name():
    refused = []
    for name, code in dict_by_names.items():
        try:
            assert pixel_format(name).stored_bits == code >> 16 & 0xFF, name
        except SetupError as error:
            assert name in str(error)
            refused.append(name)
    assert {"YUV422_8", "Mono8s", "RGB8_Planar", "RGB10p32", "Coord3D_C16"} <= set(refused)
