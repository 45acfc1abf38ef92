"""Learning a dictionary that reconstructs its own class well and the others badly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from flawline_models.core.arrays import Floats

Coder = Callable[[Floats, Floats], Floats]
"""Takes atoms and rows, and gives a code for each row."""

RHO = 0.001
"""The weight of the other classes' error, beside that of the dictionary's own class."""


def pulled_codes(atoms: Floats, rows: Floats, ridge: float, pull: float) -> Floats:
    """Codes drawn towards their own mean: S = (DᵀD + (ridge + pull) I)⁻¹ (DᵀY + pull · mean of S)."""
    gram, products = atoms.astype(np.float64) @ atoms.T, rows @ atoms.T
    # The mean of both sides gives the codes' mean in closed form.
    mean = np.linalg.solve(gram + ridge * np.eye(len(atoms)), products.mean(0))
    inverse = np.linalg.inv(gram + (ridge + pull) * np.eye(len(atoms)))
    codes: Floats = (products + np.float32(pull * mean)) @ inverse.astype(np.float32)
    return codes


def learn_atoms(
    own: Floats, others: Floats, count: int, coder: Coder, rounds: int, random: np.random.Generator
) -> Floats:
    """At most `count` atoms of unit length, as rows."""
    atoms = normalise_rows(own[random.permutation(len(own))[:count]])
    for _ in range(rounds):
        codes, other_codes = coder(atoms, own), coder(atoms, others)
        f: Any = codes.T @ codes / len(own) - RHO * other_codes.T @ other_codes / len(others)
        g: Any = codes.T @ own / len(own) - RHO * other_codes.T @ others / len(others)
        update_atoms(atoms, f, g)
    return normalise_rows(atoms)


def update_atoms(atoms: Floats, f: Floats, g: Floats) -> None:
    """One pass of descent on tr(DᵀFD) - 2 tr(DᵀG), atom by atom within the unit ball, with F shifted to be convex."""
    f = f - np.linalg.eigvalsh(f)[0] * np.eye(len(f), dtype=np.float32)
    for index in np.flatnonzero(f.diagonal() > 1e-9):
        atom = atoms[index] + (g[index] - f[index] @ atoms) / f[index, index]
        atoms[index] = atom / max(np.linalg.norm(atom), 1)


def normalise_rows(rows: Floats) -> Floats:
    lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-9))
    return (rows / lengths).astype(np.float32, copy=False)
