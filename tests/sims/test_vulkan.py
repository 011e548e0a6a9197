import os
import subprocess
import sys

import pytest

from pytest_simgate.errors import SetupError
from pytest_simgate.sims import vulkan

pytest.importorskip("sapien")


@pytest.fixture
def no_choice(monkeypatch):
    monkeypatch.setenv("VK_ICD_FILENAMES", "")


@pytest.fixture
def lavapipe(monkeypatch, tmp_path):
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path))
    manifest = tmp_path / f"lavapipe-{vulkan.LAVAPIPE_VERSION}/share/vulkan/icd.d/lvp_icd.json"
    manifest.parent.mkdir(parents=True)
    manifest.touch()
    return str(manifest)


def test_a_working_driver_is_found_and_described(no_choice):
    device = vulkan.select_driver()
    assert device
    assert vulkan.driver_description().startswith(device)


def test_a_broken_driver_of_the_users_own_is_an_error_not_a_fallback(monkeypatch, tmp_path):
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "absent.json"))
    with pytest.raises(SetupError, match=r"absent\.json.*simgate setup"):
        vulkan.select_driver()
    assert vulkan.driver_description() == "none"


def test_without_a_driver_the_error_names_the_remedy_and_nothing_is_installed(
    no_choice, monkeypatch, tmp_path
):
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path))
    monkeypatch.setattr(vulkan, "_probe", lambda manifest: "")
    with pytest.raises(SetupError, match="simgate setup"):
        vulkan.select_driver()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("system_device", "uses_cache"), [("Some GPU", False), ("llvmpipe (LLVM 15)", True), ("", True)]
)
def test_only_a_gpu_is_preferred_to_the_cached_driver(
    no_choice, lavapipe, monkeypatch, system_device, uses_cache
):
    monkeypatch.setattr(vulkan, "_GPU_NODES", ["null"])  # a device node that every machine has
    monkeypatch.setattr(vulkan, "_probe", {"": system_device, lavapipe: "llvmpipe"}.get)
    vulkan.select_driver()
    assert os.environ["VK_ICD_FILENAMES"] == (lavapipe if uses_cache else "")


def test_describing_the_driver_loads_no_simulator():
    code = (
        "import sys; from pytest_simgate.sims.vulkan import driver_description as describe;"
        "describe(); assert 'sapien' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_twin_still_renders_after_a_robosuite_camera_has(pytestconfig):
    pytest.importorskip("robosuite")
    code = """
from pytest_simgate.sims.robosuite import RobosuiteSimulator
lift = RobosuiteSimulator("Lift", cameras=["agentview"], image_px=32)
lift.reset(0)
assert lift.observe().images["agentview"].any()
from fixtures.so101.twin import Twin
assert Twin().observe().images["top"].any()
"""
    subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath, check=True)


def test_a_suite_that_imports_maniskill_renders_where_mujoco_is_set_to_egl(pytester, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "egl")
    pytester.makepyfile("""
        import mani_skill.envs
        import pytest_simgate as simgate

        def test_it():
            simulator = simgate.Task("PushCube-v1", env_kwargs={"obs_mode": "rgb"}).build()
            simulator.reset(0)
            assert simulator.observe().images["base_camera"].any()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_a_gpu_whose_probe_fails_is_explained(no_choice, monkeypatch, tmp_path):
    (probe := tmp_path / "probe.py").write_text("raise RuntimeError('ErrorInitializationFailed')")
    monkeypatch.setattr(vulkan, "_GPU_NODES", ["null"])
    monkeypatch.setattr(vulkan, "_PROBE", probe)
    monkeypatch.setattr(
        vulkan, "_probe", lambda manifest: "llvmpipe" if manifest else vulkan._try("")
    )
    with pytest.warns(UserWarning, match="has a GPU.*ErrorInitializationFailed"):
        assert vulkan.select_driver() == "llvmpipe"
