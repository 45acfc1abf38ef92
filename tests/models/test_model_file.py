import io
import json
import random
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from flawline_models.errors import InputError
from flawline_models.method import ModelData
from flawline_models.model_file import Manifest, Model, parse_model, read_model

MODEL = Model(
    Manifest(method="texture", mm_per_px=0.1, mm_per_line=0.3, made={"images": 3}, values={"threshold": 1.5}),
    ModelData({"threshold": 1.5}, {"mean": np.arange(6.0).reshape(2, 3)}, {"network": b"graph"}),
    np.eye(8, dtype=np.uint8),
    np.ones((1, 1), np.float32),
)


def with_member(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(MODEL.to_bytes())) as old, zipfile.ZipFile(buffer, "w") as new:
        for member in {*old.namelist(), name}:
            new.writestr(member, content if member == name else old.read(member))
    return buffer.getvalue()


def test_a_saved_model_opens_whole(tmp_path):
    MODEL.save(tmp_path / "new/a.flawline")
    model = read_model(tmp_path / "new/a.flawline")
    assert (model.manifest, model.data.values, model.data.graphs) == (
        MODEL.manifest,
        MODEL.data.values,
        MODEL.data.graphs,
    )
    assert np.array_equal(model.data.arrays["mean"], MODEL.data.arrays["mean"])
    assert np.array_equal(model.sample, MODEL.sample)
    assert [file.name for file in (tmp_path / "new").iterdir()] == ["a.flawline"]


def test_a_model_of_a_later_format_asks_for_an_upgrade():
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        parse_model(with_member("manifest.json", json.dumps({"version": 3})), "a")


def test_a_pickle_is_never_loaded():
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], object), allow_pickle=True)
    with pytest.raises(InputError, match="damaged"):
        parse_model(with_member("arrays/mean.npy", buffer.getvalue()), "a")


def test_a_model_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("flawline_models.model_file.MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks"):
        parse_model(with_member("graphs/big.onnx", bytes(20_000)), "a")


def test_damage_gives_an_error_or_the_same_numbers():
    chance, whole, refused = random.Random(0), MODEL.to_bytes(), 0
    for _ in range(1500):
        data = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
        data[chance.randrange(len(data))] = chance.randrange(256)
        refused += 1
        with suppress(InputError):
            model = parse_model(bytes(data), "a")
            refused -= 1
            assert model.manifest == MODEL.manifest and np.array_equal(model.sample, MODEL.sample)
    assert refused > 1000


def test_an_array_with_a_damaged_header_is_refused_or_read():
    buffer, chance, refused = io.BytesIO(), random.Random(1), 0
    np.save(buffer, np.arange(4))
    for _ in range(400):
        data = bytearray(buffer.getvalue())
        data[chance.randrange(80)] = chance.randrange(256)
        try:
            parse_model(with_member("arrays/mean.npy", bytes(data)), "a")
        except InputError:
            refused += 1
    assert refused > 300
