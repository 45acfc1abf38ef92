"""Pictures as people bring them."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from flawline_models.errors import InputError
from flawline_models.images import find_images, read_image, write_image

GREY = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)
RGB = np.random.default_rng(1).integers(0, 256, (40, 50, 3), np.uint8)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("L", "布 料.PNG", {}),
        ("L", "a.bmp", {}),
        ("L", "a.TIF", {"compression": "tiff_lzw"}),
        ("L", "a.tiff", {"compression": "packbits"}),
        ("P", "a.png", {}),
        ("P", "a.bmp", {}),
        ("P", "a.tif", {}),
        ("LA", "a.png", {}),
        ("RGB", "a.png", {}),
        ("RGBA", "a.png", {}),
        ("RGBA", "a.tif", {}),
        ("RGBA", "a.bmp", {}),
        ("L", "a.jpg", {"format": "PNG"}),
    ],
)
def test_a_grey_picture_reads_the_same_however_it_was_saved(tmp_path, mode, name, options):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, **options)
    assert np.array_equal(read_image(*find_images(tmp_path)), GREY)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_colour_is_rgb(tmp_path, name, mode):
    Image.fromarray(RGB).convert(mode).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), RGB)


def test_a_jpeg_reads_as_another_decoder_reads_it(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.JPEG")
    assert np.abs(read_image(tmp_path / "a.JPEG") - np.asarray(Image.open(tmp_path / "a.JPEG"), int)).max() <= 1


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("bits", [12, 16])
def test_12_and_16_bit_data_span_the_same_range(tmp_path, name, bits):
    write_image(tmp_path / name, GREY.astype(np.uint16) << (bits - 8))
    assert np.array_equal(read_image(tmp_path / name), GREY.astype(np.uint16) << 8)


def test_a_folder_is_read_in_natural_order_without_what_systems_leave_in_it(tmp_path):
    pictures = ["2.png", "10.PNG", "b/1.jpg", "B2/1.tif"]
    for name in [*pictures, "Thumbs.db", "desktop.ini", "._2.png", ".thumbnails/3.png", "__MACOSX/._2.png"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == [tmp_path / name for name in pictures]


def png_that_claims(width, height):
    data = bytearray(cv2.imencode(".png", GREY)[1].tobytes())
    data[16:24] = struct.pack(">II", width, height)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    return bytes(data)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"text", "not a whole"),
        *[(cv2.imencode(kind, RGB)[1].tobytes()[:-400], "not a whole") for kind in (".png", ".bmp", ".tif", ".jpg")],
        (png_that_claims(100_000, 100_000), "limit"),
        (cv2.imencode(".tif", GREY.astype(np.float32))[1].tobytes(), "float32"),
        (cv2.imencodemulti(".tif", [GREY, GREY])[1].tobytes(), "several pages"),
    ],
    ids=["empty", "text", "cut png", "cut bmp", "cut tiff", "cut jpeg", "huge", "float", "pages"],
)
def test_a_bad_picture_gets_a_message_with_its_name_and_the_cause(tmp_path, capfd, content, words):
    (tmp_path / "bad.tif").write_bytes(content)
    with pytest.raises(InputError, match=f"bad.tif.*{words}"):
        read_image(tmp_path / "bad.tif")
    assert not capfd.readouterr().err
