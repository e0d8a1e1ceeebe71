"""The leading eigenvectors of a connected graph."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from xdrifter.common import FloatArray
from xdrifter.spectral.graph import Graph

# Global drifter data has eigenvalues like 0.9999 and 0.9997, and 1e-4 changes its tree.
_TOLERANCE = 1e-10
_DENSE_SIZE = 40


def leading_pairs(graph: Graph, count: int, seed: int) -> tuple[FloatArray, FloatArray]:
    """Return up to `count` eigenvalues of D⁻¹Q after the trivial 1, and their vectors as rows."""
    problem = graph.eigenproblem(seed)
    trivial = problem.trivial / np.linalg.norm(problem.trivial)
    size = len(trivial)
    count = min(count, size - 1)
    if count == 0:
        return np.empty(0), np.empty((0, len(graph)))

    def shifted(x: FloatArray) -> FloatArray:
        # The trivial vector drops to the bottom; the shift keeps a rank-one graph from vanishing.
        return problem.apply(x) + 3 * x - 3 * (trivial * x).sum() * trivial

    if size <= max(_DENSE_SIZE, 3 * count):
        values, vectors = np.linalg.eigh([shifted(unit) for unit in np.eye(size)])
    else:
        operator = LinearOperator((size, size), shifted, dtype=np.float64)
        basis = min(size, max(2 * count + 1, 30))
        values, vectors = eigsh(
            operator, count, which="LA", v0=problem.start, ncv=basis, tol=_TOLERANCE / 4
        )
    best = np.argsort(-values)[:count]
    lifted = np.array([problem.lift(np.ascontiguousarray(vectors[:, i])) for i in best])
    return values[best] - 3, fix_signs(lifted)


def fix_signs(vectors: FloatArray) -> FloatArray:
    """Flip each row so that its entry of largest magnitude is positive."""
    return vectors * np.where(vectors.max(axis=1) >= -vectors.min(axis=1), 1.0, -1.0)[:, None]
