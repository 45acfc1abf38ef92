"""Orthogonal matching pursuit."""

import numba
import numpy as np

from flawline_models.core.arrays import Floats


def sparse_codes(atoms: Floats, rows: Floats, sparsity: int) -> Floats:
    """For each row, the weights of at most `sparsity` of the atoms, chosen greedily, that reconstruct it best."""
    return _pursue(atoms @ atoms.T, rows @ atoms.T, min(sparsity, len(atoms)))


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pursue(gram: Floats, products: Floats, sparsity: int) -> Floats:
    """Works on inner products alone: `basis` holds those of every atom with the chosen ones, made orthonormal."""
    atoms = len(gram)
    codes, basis = np.zeros_like(products), np.empty((sparsity, atoms), np.float32)
    left, along, chosen = np.empty(atoms, np.float32), np.empty(sparsity, np.float32), np.empty(sparsity, np.uint64)
    for row in range(len(products)):
        for atom in range(atoms):
            left[atom] = products[row, atom]
        count = 0
        while count < sparsity:
            best, most, new = 0, np.float32(0), basis[count]
            for atom in range(atoms):
                if abs(left[atom]) > most:
                    best, most = atom, abs(left[atom])
            for atom in range(atoms):
                new[atom] = gram[best, atom]
            for old in range(count):
                overlap = basis[old, best]
                for atom in range(atoms):
                    new[atom] -= overlap * basis[old, atom]
            # Nothing is left to reconstruct, or the best atom adds nothing to those already chosen.
            if most < 1e-7 or new[best] <= 1e-5 * gram[best, best]:
                break
            inverse_norm = np.float32(1) / np.sqrt(new[best])
            chosen[count], along[count] = best, left[best] * inverse_norm
            for atom in range(atoms):
                new[atom] *= inverse_norm
                left[atom] -= along[count] * new[atom]
            count += 1
        for step in range(count - 1, -1, -1):
            weight = along[step]
            for later in range(step + 1, count):
                weight -= basis[step, chosen[later]] * codes[row, chosen[later]]
            codes[row, chosen[step]] = weight / basis[step, chosen[step]]
    return codes
