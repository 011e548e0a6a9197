"""Real pull requests in a scratch clone, each put through the workflow's own action.

    .venv/bin/python tests/suites/renderer_changes.py [NAME ...]

prints the table behind docs/twin.md, and exits non-zero if any answer is wrong.
"""

import json
import resource
import runpy
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
SIMULATOR, LOOKS = "fixtures/so101/twin.py", "fixtures/so101/looks.py"
STACK = "np.stack([rgba[..., 0], rgba[..., 1], rgba[..., 2]], axis=-1)"
READ = 'rgba = self._draw(camera).get_picture("Color")'
STALE = """def observe(self):
        from dataclasses import replace

        now = self.observe_now()
        fresh = dict(now.images)
        stale, self._last = getattr(self, "_last", None) or fresh, fresh
        return replace(now, images=stale)

    def observe_now(self):"""
FORGET = "self._renew_physics()"
THRICE = f"""for _ in range(3):
            self._drawn.discard(camera)
            {READ}
            {STACK}"""
FLIP = (SIMULATOR, READ, f'{READ}[:: -1 if camera == "wrist" else 1]')
MARGINS = "suites/renderer_gate/test_renderer_gate.py", '"success": 0.10', '"success": 0.99'

# name: (the gate that must block it, or None; edits as (file, old text, new text))
CHANGES = {
    "no change": (None, []),
    "a refactor": (None, [(SIMULATOR, STACK, "np.dstack([rgba[..., c] for c in range(3)])")]),
    "a one-level colour shift": (None, [(SIMULATOR, STACK, f"np.minimum({STACK}, 254) + 1")]),
    "swapped colour channels": ("honesty", [(SIMULATOR, STACK, f"{STACK}[..., ::-1].copy()")]),
    "a flipped wrist image": ("behaviour", [FLIP]),
    "a frame one replan stale": (
        "behaviour",
        [
            (SIMULATOR, "def observe(self) -> Observation:", STALE),
            (SIMULATOR, FORGET, f"{FORGET}; self._last = None"),
        ],
    ),
    "lights ignored": ("honesty", [(LOOKS, "= 1.3, 1.4, 0.2", "= 0.0, 0.0, 1.0")]),
    "a wrong field of view": ("honesty", [(LOOKS, "= 1.2, 0.75", "= 1.5, 0.75")]),
    "a render change that also moves a collision shape": (
        "physics",
        [
            (LOOKS, "(0.8, 0.04, 0.03)", "(0.8, 0.04, 0.035)"),
            ("fixtures/so101/robot.py", "(-0.012, 0, -0.089)", "(-0.0121, 0, -0.089)"),
        ],
    ),
    "a 3× slower renderer": ("slower", [(SIMULATOR, READ, THRICE)]),
    "a regression that also edits its own margin": ("behaviour", [FLIP, MARGINS]),
}


def edited(root, edits):
    """Each edited file's new text."""
    texts = {}
    for name, old, new in edits:
        text = texts.get(name) or (root / name).read_text()
        assert text.count(old) == 1, f"{name} no longer has exactly one {old!r}"
        texts[name] = text.replace(old, new)
    return texts.items()


def decide(name, scratch):
    """Whether the workflow is green on a pull request with this change, and the run's summary."""
    runner = runpy.run_path(str(ROOT / "tests/action/runner.py"))
    origin, workspace = runner["Origin"](scratch / "origin"), scratch / "workspace"
    runner["git"](scratch, "clone", "-q", ROOT, origin.path)
    runner["git"](origin.path, "checkout", "-q", "-B", "main")
    origin.commit("change", dict(edited(origin.path, CHANGES[name][1])))
    event = origin.pull_request("change")
    origin.check_out(event.sha, workspace)
    (workspace / ".venv").symlink_to(sys.prefix)  # in place of the install
    workflow = yaml.safe_load((ROOT / ".github/workflows/renderer-gate.yml").read_text())
    (given,) = (step["with"] for step in workflow["jobs"]["gate"]["steps"] if step["uses"] == "./")
    inputs = {key: str(value) for key, value in given.items()} | {"comment": "false"}
    ran = runner["run_action"](event, workspace, scratch, inputs, stubs={"install": {}})
    summary = Path(ran.output("prepare", "run") or scratch, "summary.json")
    assert summary.exists(), ran.log
    return ran.is_green, json.loads(summary.read_text())


def main(names):
    print("| change | answer | gates that blocked | pairs | CPU s |")
    print("| --- | --- | --- | --- | --- |")
    wrong = []
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            is_green, summary = decide(name, Path(scratch))
        cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu_s
        red = [
            f"{gate['id'].rpartition('::test_')[2]} {gate['status']}"
            for gate in summary["gates"]
            if gate["status"] != "passed"
        ]
        pairs = next(
            s["seeds_used"] for s in summary["stages"] if s["experiment"] == "renderer_gate"
        )
        print(
            f"| {name} | {summary['verdicts'].get('renderer_gate')} | {', '.join(red)} | {pairs} "
            f"| {cpu_s:.0f} |",
            flush=True,
        )
        expected = CHANGES[name][0]
        answer = (False, "blocked") if expected else (True, "merge")
        is_right = (is_green, summary["verdicts"].get("renderer_gate")) == answer
        if not is_right or (expected and expected not in "".join(red)):
            wrong.append(name)
    return f"wrong answers: {wrong}" if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or CHANGES))
