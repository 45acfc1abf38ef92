"""Encoder counts from a buffer's chunk data."""

from typing import Any

import numpy as np
from genicam import genapi

from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.producers import GENICAM_ERRORS, optional_info
from flawline_drivers.errors import SetupError

_COUNTS_PER_FRAME = 9
_ADAPTERS = {"GEV": genapi.ChunkAdapterGEV, "U3V": genapi.ChunkAdapterU3V}


class EncoderChunks:
    """Parses each buffer afresh. harvesters keeps the first one's layout, which a frame cut short does not share."""

    def __init__(self, features: Features, name: str, transport: str) -> None:
        self._name, self._count = name, features.node(name)
        if not isinstance(self._count, genapi.IInteger):
            raise SetupError("encoder.chunk", f"the camera has no count named {name}. Look its name up in the manual.")
        if features.get("ChunkModeActive") is False:
            raise SetupError("encoder", "the camera's chunks are off. Add ChunkModeActive = true to the features.")
        self._line_selector = features.node("ChunkScanLineSelector")
        self._is_generic = transport not in _ADAPTERS
        self._adapter = _ADAPTERS.get(transport, genapi.ChunkAdapterGeneric)(features.node_map)
        self._has_counted = False

    def counts(self, buffer: Any, lines: int) -> list[tuple[int, int]]:
        """Pairs of line and count: only line 0, unless the camera counts each line. Empty if the chunk is damaged."""
        try:
            filled = optional_info(buffer, "delivered_chunk_payload_size", 0) or buffer.size_filled
            self._adapter.attach_buffer(buffer.raw_buffer, buffer.chunk_data_info_list if self._is_generic else filled)
            counts = self._read(lines)
        except GENICAM_ERRORS as error:
            if self._has_counted:
                return []
            raise SetupError(
                "encoder", f"frames come without {self._name}. Turn it on with ChunkSelector and ChunkEnable."
            ) from error
        finally:
            self._adapter.detach_buffer()
        self._has_counted = True
        return counts

    def _read(self, lines: int) -> list[tuple[int, int]]:
        selector = self._line_selector
        if selector is None or not genapi.is_writable(selector):
            return [(0, self._count.value)]
        counts = []
        for line in np.linspace(0, lines - 1, min(lines, _COUNTS_PER_FRAME)).astype(int).tolist():
            selector.value = selector.min + line
            counts.append((line, self._count.value))
        return counts
