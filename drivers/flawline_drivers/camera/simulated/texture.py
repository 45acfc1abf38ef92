"""Kernels that draw good material. Each pixel is a pure function of its place in mm, so nothing ever repeats.

The loops across a line hold only float32 and uint32 arithmetic, with no table look-up, so that they vectorise.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy import uint32 as u32
from numpy.typing import NDArray

Floats = NDArray[np.float32]

BACKGROUND = 0.12
"""The reflectance of what lies behind the web, where the web's is about 1."""
SELVEDGE_MM = 5.0
_WARP_MM, _WEFT_MM, _PEBBLE_MM = 0.83, 0.94, 1.9

# Smooth random fields, as cell sizes across and along in mm. The first two bend the pattern, and the rest shade it.
WEAVE_FIELDS = np.array([[9.0, 14.0], [16.0, 7.0], [_WARP_MM, 11.0], [13.0, 1.9], [47.0, 61.0]])
LEATHER_FIELDS = np.array([[3.1, 3.7], [3.9, 2.9], [5.0, 4.3], [17.0, 14.0], [53.0, 67.0]])

_inline = njit(inline="always")
_kernel = njit(cache=True, nogil=True, fastmath={"nnan", "ninf", "nsz"}, error_model="numpy")


@_inline
def _hash(column: Any, row: Any, seed: Any) -> Any:
    mixed = u32(u32(u32(column) * u32(0x9E3779B1)) + u32(u32(row) * u32(0x85EBCA77)) + u32(seed))
    mixed = u32(u32(mixed ^ u32(mixed >> u32(15))) * u32(0x2C1B3C6D))
    return u32(u32(mixed ^ u32(mixed >> u32(13))) * u32(0x297A2D39))


@_inline
def _byte(bits: Any, shift: int) -> Any:
    """Eight of the bits, as a number from -0.5 to 0.5."""
    return f32(np.int32(u32(bits >> u32(shift)) & u32(255))) * f32(1 / 255) - f32(0.5)


@_kernel
def _field_row(out: Floats, across_mm: Floats, cell_mm: float, row: int, seed: int) -> None:
    """One lattice row of value noise, smoothly interpolated across."""
    per_mm, shift = f32(1 / cell_mm), _byte(_hash(-1, row, seed), 24) * f32(cell_mm > 1)
    for x in range(len(out)):
        place = across_mm[x] * per_mm + shift
        cell = np.floor(place)
        t = place - cell
        left, right = _byte(_hash(np.int32(cell), row, seed), 24), _byte(_hash(np.int32(cell) + 1, row, seed), 24)
        out[x] = left + (right - left) * t * t * (f32(3) - f32(2) * t)


@_kernel
def _weave_line(out: Floats, across_mm: Floats, along_mm: float, fields: Floats, relief: float, seed: int) -> None:
    """A 2/2 twill: rounded yarns of uneven thickness and shade, which dip where they pass under."""
    first_pick = int(along_mm // _WEFT_MM)
    phase, lean = f32(along_mm / _WEFT_MM - first_pick), f32(relief)
    for x in range(len(out)):
        u = across_mm[x] * f32(1 / _WARP_MM) + f32(0.45) * fields[0, x]
        v = phase + f32(0.55) * fields[1, x]
        end, pick = np.int32(np.floor(u)), u32(u32(np.int32(np.floor(v))) + u32(first_pick))
        du, dv = u - np.floor(u) - f32(0.5), v - np.floor(v) - f32(0.5)
        step = u32(u32(end) + pick)
        along_float = f32(np.int32(step & u32(1))) - f32(0.5)
        if step & u32(2):
            round_off, dip, slope = du, f32(0.5) * (dv + along_float), f32(0.6) * (dv + along_float)
            shade = f32(1.36) + f32(0.20) * fields[2, x]
        else:
            round_off, dip, slope = dv, f32(0.5) * (du + along_float), dv
            shade = f32(1.12) + f32(0.16) * fields[3, x]
        shade += f32(0.16) * _byte(_hash(end, pick, seed), 24) + f32(0.06) * fields[4, x]
        profile = (f32(1) - f32(1.5) * round_off * round_off) * (f32(1) - f32(1.1) * dip * dip)
        out[x] = shade * profile * (f32(1) + f32(0.3) * lean * slope)


@_inline
def _pebble(u: Any, v: Any, first_row: Any, down: int, right: int, seed: Any) -> Any:
    """The squared distance, and the distance along, from one of the four nearest centres of jittered bricks."""
    row = u32(u32(np.int32(np.floor(v))) + u32(first_row) + u32(down))
    place = u + f32(0.5) * f32(np.int32(row & u32(1)))
    bits = _hash(np.int32(np.floor(place)) + right, row, seed)
    du = place - np.floor(place) - f32(right) + f32(0.62) * _byte(bits, 24)
    dv = v - np.floor(v) - f32(down) + f32(0.62) * _byte(bits, 16)
    return du * du + dv * dv, dv


@_kernel
def _leather_line(out: Floats, across_mm: Floats, along_mm: float, fields: Floats, relief: float, seed: int) -> None:
    """Domed Voronoi cells with creases between them, on a mottled ground."""
    first_row = int(along_mm // _PEBBLE_MM)
    phase, lean = f32(along_mm / _PEBBLE_MM - first_row), f32(relief)
    for x in range(len(out)):
        u = across_mm[x] * f32(1 / _PEBBLE_MM) + f32(0.7) * fields[0, x]
        v = phase + f32(0.7) * fields[1, x]
        a, along_a = _pebble(u, v, first_row, 0, 0, seed)
        b, along_b = _pebble(u, v, first_row, 0, 1, seed)
        c, along_c = _pebble(u, v, first_row, 1, 0, seed)
        d, along_d = _pebble(u, v, first_row, 1, 1, seed)
        upper, lower = min(a, b), min(c, d)
        second = min(max(upper, lower), min(max(a, b), max(c, d)))
        slope = (along_a if a < b else along_b) if upper < lower else (along_c if c < d else along_d)
        crease = max(f32(0), f32(1) - f32(3.2) * (second - min(upper, lower)))
        shade = f32(0.95) + f32(0.06) * fields[3, x] + f32(0.08) * fields[4, x]
        depth = f32(0.30) + f32(0.16) * fields[2, x]
        out[x] = shade * (f32(1) - depth * crease * crease) * (f32(1) + f32(0.33) * lean * slope)


@_kernel
def _trim(line: Floats, across_mm: Floats, left_mm: float, right_mm: float, selvedge: bool) -> None:
    """Puts the background outside the edges, and a more tightly woven band inside them."""
    band_mm, left, right = f32(SELVEDGE_MM if selvedge else 0), f32(left_mm), f32(right_mm)
    for x in range(len(line)):
        inside_mm = min(across_mm[x] - left, right - across_mm[x])
        web = f32(0.5) * line[x] + f32(0.62) if inside_mm < band_mm else line[x]
        cover = min(f32(1), max(f32(0), inside_mm * f32(2.5)))
        line[x] = f32(BACKGROUND) + cover * (web - f32(BACKGROUND))


@_kernel
def _expose(out: NDArray[np.uint8], line: Floats, gain: Floats, first_column: int, row: int, seed: int) -> None:
    """Reflectance times light, with fibre and sensor noise, clipped to 8 bits."""
    for x in range(len(out)):
        bits = _hash(first_column + x, row, seed)
        noise = _byte(bits, 24) + _byte(bits, 16)
        value = line[x] * gain[x] * (f32(1) + f32(0.07) * noise) + f32(2) * noise + f32(2.5)
        out[x] = np.uint8(np.int32(min(f32(255), value)))


@_kernel
def draw(
    planes: NDArray[np.uint8],
    across_mm: Floats,
    along_mm: NDArray[np.float64],
    edges_mm: NDArray[np.float64],
    gains: Floats,
    first_column: int,
    first_line: int,
    leather: bool,
    relief: float,
    seed: int,
) -> None:
    """Fills `planes` (channels, lines, columns). `relief` is the light along the web over the light down onto it."""
    cells = LEATHER_FIELDS if leather else WEAVE_FIELDS
    width = len(across_mm)
    lattice = np.empty((len(cells), 2, width), np.float32)
    lattice_row = np.full(len(cells), -9)
    fields = np.empty((len(cells), width), np.float32)
    line = np.empty(width, np.float32)
    for y in range(len(along_mm)):
        for field in range(len(cells)):
            row = int(along_mm[y] // cells[field, 1])
            for needed in range(max(row, lattice_row[field] + 2), row + 2):
                _field_row(lattice[field, needed & 1], across_mm, cells[field, 0], needed, seed + 7919 * (field + 1))
            lattice_row[field] = row
            t = along_mm[y] / cells[field, 1] - row
            blend = f32(t * t * (3 - 2 * t))
            above, below, blended = lattice[field, row & 1], lattice[field, (row + 1) & 1], fields[field]
            for x in range(width):
                blended[x] = above[x] + blend * (below[x] - above[x])
        if leather:
            _leather_line(line, across_mm, along_mm[y], fields, relief, seed)
        else:
            _weave_line(line, across_mm, along_mm[y], fields, relief, seed)
        if len(edges_mm):
            _trim(line, across_mm, edges_mm[y, 0], edges_mm[y, 1], not leather)
        for channel in range(len(planes)):
            _expose(planes[channel, y], line, gains[channel], first_column, first_line + y, seed + 1)
