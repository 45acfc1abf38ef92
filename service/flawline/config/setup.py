"""A config with the content of every model that it names, so that later changes to the files cannot harm it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from flawline.config.articles import DEFAULT_ARTICLE
from flawline.config.model_set import ModelRef, ModelSet
from flawline.config.reading import parse_config, read_config_text
from flawline.config.tables import LineConfig
from flawline.errors import LineError
from flawline_models.errors import InputError
from flawline_models.method import METHODS, ModelRole
from flawline_models.model_file import Model, digest, parse_model, read_model_bytes


@dataclass(frozen=True)
class Setup:
    path: Path
    text: str
    config: LineConfig
    digests: dict[Path, str]
    files: dict[str, bytes]
    """Each model file's content, by its digest."""

    def model_set(self, article_name: str, *, shadow: bool = False) -> ModelSet:
        article = self.config.catalogue[article_name]

        def reference(key: str, file: Path) -> ModelRef:
            return ModelRef(self.digests[file], f"{self.path}: {_key(self.config, article_name, key)}: {file}")

        if shadow and article.shadow:
            detectors: tuple[ModelRef, ...] = (reference("shadow", article.shadow),)
        else:
            detectors = tuple(reference("detector", file) for file in article.detector)
        classifier = reference("classifier", article.classifier) if article.classifier else None
        return ModelSet(
            detectors, classifier, article.sensitivity, article.good_removes, self.config.inspection.provider
        )


def read_setup(path: Path) -> Setup:
    return build_setup(path, read_config_text(path), read_model_bytes)


def build_setup(path: Path, text: str, read: Callable[[Path], bytes]) -> Setup:
    config = parse_config(text, path)
    lacking = [f"articles.{name}" for name, article in config.catalogue.items() if not article.detector]
    if lacking or not config.catalogue:
        table = lacking[0] if lacking else "inspection"
        raise LineError(f"{path}: {table}.detector: this key is required. Name a model made by `flawline teach`.")
    digests, files = {}, {}
    for key, role, file in named_models(config):
        try:
            data = read(file)
            _check_fit(parse_model(data, str(file)), role, config)
        except InputError as error:
            raise LineError(f"{path}: {key}: {error}") from error
        digests[file] = digest(data)
        files[digests[file]] = data
    return Setup(path, text, config, digests, files)


def named_models(config: LineConfig) -> Iterator[tuple[str, ModelRole, Path]]:
    """Each model file, with the key that names it and the role that it must fill."""
    for name, article in config.catalogue.items():
        for file in article.detector:
            yield _key(config, name, "detector"), "detector", file
        if article.shadow:
            yield _key(config, name, "shadow"), "detector", article.shadow
        if article.classifier:
            yield _key(config, name, "classifier"), "classifier", article.classifier


def _key(config: LineConfig, article: str, key: str) -> str:
    own = article != DEFAULT_ARTICLE and key in config.articles[article].model_fields_set
    return f"articles.{article}.{key}" if own else f"inspection.{key}"


def _check_fit(model: Model, role: ModelRole, config: LineConfig) -> None:
    method = model.manifest.method
    if method not in METHODS or role not in METHODS[method][1]:
        raise InputError(f"{model.name}: this model's method, '{method}', is not a {role}. Name a {role} here.")
    for camera in config.cameras:
        for key in ("mm_per_px", "mm_per_line"):
            taught, actual = getattr(model.scale, key), getattr(camera, key)
            if not math.isclose(taught, actual, rel_tol=0.01):
                raise InputError(
                    f"{model.name} was made at {key} = {taught:g}, but camera '{camera.name}' has {actual:g}. "
                    f"Correct the camera's {key}, or make the model again with --{key.replace('_', '-')} {actual:g}."
                )
