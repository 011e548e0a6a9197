import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pytest_simgate.errors import DesignError
from pytest_simgate.rollout.monitor.kinematics import Kinematics


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scipy_on_a_random_chain(tmp_path, seed):
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(["revolute", "fixed", "prismatic", "continuous", "fixed", "revolute"])
    values = rng.uniform(-3, 3, len(kinds))
    elements, position, turn = [], np.zeros(3), Rotation.identity()
    for index, (kind, value) in enumerate(zip(kinds, values, strict=True)):
        xyz, rpy, axis = rng.uniform(-2, 2, (3, 3))
        texts = [" ".join(map(str, vector)) for vector in (xyz, rpy, axis)]
        elements.append(
            f'<joint name="j{index}" type="{kind}"><origin xyz="{texts[0]}" rpy="{texts[1]}"/>'
            f'<axis xyz="{texts[2]}"/><parent link="l{index}"/><child link="l{index + 1}"/></joint>'
        )
        position += turn.apply(xyz)
        turn *= Rotation.from_euler("xyz", rpy)
        motion = value * axis / np.linalg.norm(axis)
        if kind == "prismatic":
            position += turn.apply(motion)
        elif kind != "fixed":
            turn *= Rotation.from_rotvec(motion)
    (tmp_path / "r.urdf").write_text(f"<robot>{''.join(rng.permutation(elements))}</robot>")
    backwards = [f"j{index}" for index in reversed(range(len(kinds)))]
    kinematics = Kinematics(tmp_path / "r.urdf", backwards, f"l{len(kinds)}")
    np.testing.assert_allclose(kinematics.tool_m(values[::-1]), position, atol=1e-12)


def test_errors_name_what_is_valid(urdf):
    with pytest.raises(DesignError, match="valid tool links: upper, fore, tool"):
        Kinematics(urdf, ["a", "b"], "hand")
    with pytest.raises(DesignError, match="joint 'b' moves tool"):
        Kinematics(urdf, ["a"], "tool")
    with pytest.raises(DesignError, match="cannot read the URDF"):
        Kinematics(urdf.parent / "absent.urdf", ["a"], "tool")
