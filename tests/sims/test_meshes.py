import numpy as np
import pytest

trimesh = pytest.importorskip("trimesh")
meshes = pytest.importorskip("pytest_simgate.sims.meshes")


@pytest.mark.parametrize("radius_m", [0.05, 0.5])
def test_the_tolerance_is_in_metres_whatever_the_size(radius_m):
    ball = trimesh.creation.icosphere(subdivisions=5, radius=radius_m)
    vertices_m, faces = meshes.decimate(ball.vertices, ball.faces, tolerance_m=0.001)
    sag_m = radius_m - np.linalg.norm(vertices_m[faces].mean(axis=1), axis=1)
    assert len(faces) < len(ball.faces) / 2
    assert 0.0005 < sag_m.max() < 0.003
