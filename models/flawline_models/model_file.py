"""The model file: a zip of JSON, arrays and ONNX graphs, described in docs/formats.md. It never holds code."""

import hashlib
import io
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveFloat

from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.method import ModelData, Scale

VERSION = 2
MAX_BYTES = 1 << 30


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    version: int = VERSION
    method: str
    mm_per_px: PositiveFloat
    mm_per_line: PositiveFloat
    made: dict[str, Any]
    """When, by which release, from how much material and with which settings; and the teaching report."""
    values: dict[str, Any]
    reference_label: str | None = None
    reference_confidence: float | None = None


class _Versioned(BaseModel):
    version: int


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    data: ModelData
    sample: Pixels
    reference_scores: NDArray[np.float32] | None
    name: str = "the model"
    """What messages call it."""

    @property
    def scale(self) -> Scale:
        return Scale(self.manifest.mm_per_px, self.manifest.mm_per_line)

    def to_bytes(self) -> bytes:
        arrays: dict[str, NDArray[Any]] = {f"arrays/{name}": array for name, array in self.data.arrays.items()}
        arrays["reference/sample"] = self.sample
        if self.reference_scores is not None:
            arrays["reference/scores"] = self.reference_scores
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("manifest.json", self.manifest.model_dump_json(indent=1))
            for name, graph in self.data.graphs.items():
                archive.writestr(f"graphs/{name}.onnx", graph)
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        """Replace `path` in one step, so that a running line never reads half a file."""
        draft = path.with_name(f".{path.name}.part")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(self.to_bytes())
            draft.replace(path)
        except OSError as error:
            raise InputError(f"{path}: cannot write the model: {error.strerror}. Choose another path.") from error


def check_writable(path: Path) -> None:
    """Fail before the teaching, not after it."""
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path}: cannot write the model here. Give a file name in a folder that you may write to.")


def digest(data: bytes) -> str:
    """The short name by which defects and workers refer to a model file's content."""
    return hashlib.sha256(data).hexdigest()[:16]


def read_model_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a model file has at most 1 GiB. Check that this is one.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path}: cannot read the model: {error.strerror}. Check the path, or make one with `flawline teach`."
        ) from error


def read_model(path: Path | str) -> Model:
    return parse_model(read_model_bytes(Path(path)), str(path))


def parse_model(data: bytes, name: str) -> Model:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than 1 GiB")
            files = {member: archive.read(member) for member in archive.namelist()}
        version = _Versioned.model_validate_json(files["manifest.json"]).version
        if version > VERSION:
            raise InputError(f"{name}: this model has format {version}, from a later Flawline. Upgrade Flawline.")
        manifest = Manifest.model_validate_json(files["manifest.json"])
        arrays = {
            member.removesuffix(".npy"): np.load(io.BytesIO(content), allow_pickle=False)
            for member, content in files.items()
            if member.endswith(".npy")
        }
        model_data = ModelData(
            manifest.values,
            {key.removeprefix("arrays/"): array for key, array in arrays.items() if key.startswith("arrays/")},
            {Path(member).stem: content for member, content in files.items() if member.startswith("graphs/")},
        )
        return Model(manifest, model_data, arrays["reference/sample"], arrays.get("reference/scores"), name)
    except InputError:
        raise
    except Exception as error:  # For damage, zipfile and numpy raise a dozen unrelated errors.
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name}: this model file is damaged, or is no Flawline model ({cause}). "
            "Copy it again, or make a new one with `flawline teach`."
        ) from error
