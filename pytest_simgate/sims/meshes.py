"""Visual meshes with fewer faces: on a CPU, render time follows faces first, then pixels."""

import meshoptimizer
import numpy as np

from pytest_simgate.rollout.observation import Array


def decimate(vertices_m: Array, faces: Array, tolerance_m: float) -> tuple[Array, Array]:
    """Drop the faces whose loss moves the surface by less than about `tolerance_m`.

    Vertices must be welded, or the seams between faces hold the mesh as it is.
    """
    vertices_m = np.ascontiguousarray(vertices_m, np.float32)
    indices = np.ascontiguousarray(faces, np.uint32).ravel()
    kept = np.empty_like(indices)
    count = meshoptimizer.simplify(
        kept,
        indices,
        vertices_m,
        target_index_count=0,
        target_error=tolerance_m / np.ptp(vertices_m, axis=0).max(),
    )
    # Neighbouring faces in a row share the work of shading their vertices.
    ordered = np.empty(count, np.uint32)
    meshoptimizer.optimize_vertex_cache(ordered, kept[:count], count, len(vertices_m))
    used, renumbered = np.unique(ordered, return_inverse=True)
    return vertices_m[used], renumbered.reshape(-1, 3).astype(np.uint32)
