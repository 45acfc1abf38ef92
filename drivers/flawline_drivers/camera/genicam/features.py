"""Reading and writing a camera's GenICam features."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from genicam import genapi

from flawline_drivers.camera.genicam.producers import GENICAM_ERRORS, error_text
from flawline_drivers.camera.settings import FeatureValue
from flawline_drivers.errors import SetupError

_TYPES: dict[Any, tuple[tuple[type, ...], str]] = {
    genapi.IInteger: ((int,), "a whole number"),
    genapi.IFloat: ((int, float), "a number"),
    genapi.IBoolean: ((bool,), "true or false"),
    genapi.IEnumeration: ((str,), "a name in quotes"),
    genapi.IString: ((str,), "text in quotes"),
    genapi.ICommand: ((bool,), "true, which runs it"),
}
_FLOAT_TOLERANCE = 0.02
_COMMAND_S = 5.0


@dataclass(frozen=True, slots=True)
class FeatureInfo:
    name: str
    value: FeatureValue | None
    writable: bool
    allowed: str


class Features:
    """A camera's features. A mistake in a write raises SetupError. A broken link raises one of GENICAM_ERRORS."""

    def __init__(self, node_map: genapi.NodeMap) -> None:
        self.node_map = node_map

    def node(self, name: str) -> Any:
        """The feature, or None if the camera lacks it."""
        return self.node_map.get_node(name) if self.node_map.has_node(name) else None

    def get(self, name: str) -> Any:
        """The value, or None if there is none to read."""
        node = self.node(name)
        return node.value if node is not None and genapi.is_readable(node) else None

    def writable(self, name: str) -> bool:
        return (node := self.node(name)) is not None and bool(genapi.is_writable(node))

    def _check_link(self) -> None:
        """Reads past the cache, which tells a broken link from a refusal."""
        self.node("Width").get_value(False, True)

    def apply(self, writes: Sequence[Mapping[str, FeatureValue]]) -> None:
        for table in writes:
            for name, value in table.items():
                self.write(name, value)

    def confirm(self, writes: Sequence[Mapping[str, FeatureValue]]) -> None:
        """Reads the values back, because one write can undo another: a long exposure lowers the line rate."""
        for name, value in {name: value for table in writes for name, value in table.items()}.items():
            if not (self.node(name).node.selecting_features or self.node(name).node.is_selector()):
                self._read_back(name, value, "a later write changed it to")

    def write(self, name: str, value: FeatureValue) -> None:
        node = self._node_for_write(name, value)
        try:
            if isinstance(node, genapi.ICommand):
                self._execute(node)
            elif genapi.is_writable(node):
                node.value = value
        except GENICAM_ERRORS as error:
            self._check_link()
            remedy = f"Give {allowed}." if (allowed := _allowed_values(node)) else "Check it in the camera's manual."
            raise _setup_error(name, value, f"the camera refuses it ({error_text(error)}). {remedy}") from error
        self._read_back(name, value, "the camera made it")

    def dump(self) -> Iterator[FeatureInfo]:
        for name, node in sorted(self._feature_nodes().items()):
            try:
                if genapi.is_available(node):
                    value = None if isinstance(node, genapi.ICommand) else self.get(name)
                    yield FeatureInfo(name, value, bool(genapi.is_writable(node)), _allowed_values(node))
            except GENICAM_ERRORS:
                self._check_link()
                yield FeatureInfo(name, None, False, "")

    def _feature_nodes(self) -> dict[str, Any]:
        return {node.node.name: node for node in self.node_map.nodes if type(node) in _TYPES and node.node.is_feature()}

    def _node_for_write(self, name: str, value: FeatureValue) -> Any:
        node = self.node(name)
        if type(node) not in _TYPES:
            hint = "".join(f" Did you mean {near}?" for near in get_close_matches(name, self._feature_nodes(), 1))
            raise _setup_error(name, value, f"the camera has no such feature.{hint} See `flawline cameras --features`.")
        types, wanted = _TYPES[type(node)]
        is_command = isinstance(node, genapi.ICommand)
        if type(value) not in types or (is_command and not value):
            raise _setup_error(name, value, f"give {wanted}.")
        if not genapi.is_writable(node) and (is_command or self.get(name) != value):
            raise _setup_error(name, value, "it cannot be written now. Remove it, or put it after what enables it.")
        if isinstance(node, genapi.IEnumeration) and value not in node.symbolics:
            raise _setup_error(name, value, f"give {_allowed_values(node)}.")
        if isinstance(node, genapi.IInteger | genapi.IFloat) and not node.min <= value <= node.max:
            raise _setup_error(name, value, f"give {_allowed_values(node)}.")
        return node

    def _execute(self, command: Any) -> None:
        command.execute()
        deadline_s = time.monotonic() + _COMMAND_S
        while not command.is_done() and time.monotonic() < deadline_s:
            time.sleep(0.02)

    def _read_back(self, name: str, value: FeatureValue, change: str) -> None:
        node = self.node(name)
        if isinstance(node, genapi.ICommand) or not genapi.is_readable(node):
            return
        node.node.invalidate_node()
        actual = node.get_value(False, True)
        rounded = isinstance(node, genapi.IFloat) and math.isclose(actual, float(value), rel_tol=_FLOAT_TOLERANCE)
        if actual != value and not rounded:
            raise _setup_error(name, value, f"{change} {actual}. Give that value, or change the order of the writes.")


def _setup_error(name: str, value: FeatureValue, problem: str) -> SetupError:
    return SetupError("features", f"{name} = {str(value).lower() if isinstance(value, bool) else value}: {problem}")


def _allowed_values(node: Any) -> str:
    if isinstance(node, genapi.IEnumeration):
        return f"one of {', '.join(node.symbolics)}"
    if isinstance(node, genapi.IInteger) and genapi.is_readable(node):
        return f"{node.min} to {node.max}" + (f" in steps of {node.inc}" if node.inc > 1 else "")
    if isinstance(node, genapi.IFloat) and genapi.is_readable(node):
        return f"{node.min:g} to {node.max:g} {node.unit}".rstrip()
    return ""
