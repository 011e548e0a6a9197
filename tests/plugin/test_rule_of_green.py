"""Drawn designs, selections, faults and resumes, against a model that shares no code with them."""

import json
import random

import pytest

SUITE = """
import json
SPEC = json.loads({spec!r})
made = {{}}
for name, spec in SPEC.items():
    exp = made[name] = simgate.Experiment(
        name,
        range(4),
        arms=["lead", "copy", "late"],
        follows={{"copy": "lead"}} if spec["follows"] else None,
        after=[made[each] for each in spec["after"]],
        sequential=simgate.Sequential(first_look=2, look_every=1) if spec["sequential"] else None,
    )
    stages = {{"main": exp}}
    if spec["staged"]:
        stages["one"] = exp.stage("one", arms=["lead", "copy"])
        when = None if spec["when"] == "absent" else lambda _, answer=spec["when"]: answer
        stages["two"] = exp.stage("two", arms=["late"], after=["one"], when=when)

    def episode(case, record):
        assert str(case) != os.environ["CRASH"]
        record(fell=str(case) == os.environ["FALL"])
    episode.__name__ = f"test_{{name}}_episode"
    globals()[episode.__name__] = exp.episodes(episode)

    for stage, kind in spec["gates"].items():
        def gate(results, kind=kind):
            ran = [arm for arm, _ in results.cells if results.seed_counts[
                results.design.stage_of(arm, "default").key]]
            for arm in ran * (kind != "empty"):
                assert results.sample("fell", arm=arm).none()
        gate.__name__ = f"test_{{name}}_{{stage}}_gate"
        globals()[gate.__name__] = stages[stage].gate(gate)
del episode
globals().pop("gate", None)
"""
ARMS = ("lead", "copy", "late")


def draw(rng):
    spec = {}
    for name in ("red", "blue")[: rng.randint(1, 2)]:
        staged = rng.random() < 0.5
        stages = [s for s in ("main", "one", "two")[: 3 if staged else 1] if rng.random() < 0.85]
        spec[name] = {
            "after": [each for each in spec if rng.random() < 0.6],
            "follows": rng.random() < 0.5,
            "staged": staged,
            "sequential": not staged and rng.random() < 0.5,
            "when": rng.choice(["absent"] * 3 + [True, True, False, False, None]),
            "gates": {stage: "empty" if rng.random() < 0.05 else "sound" for stage in stages},
        }
    cases = [(name, arm, seed) for name in spec for arm in ARMS for seed in range(4)]
    gates = [(name, stage) for name in spec for stage in spec[name]["gates"]]
    name = rng.choice(list(spec))
    dropped = rng.choice(
        [set()] * 5
        + [{rng.choice(cases)}, set(gates[:1]), set(gates), {*gates, *cases[1:]}]
        + [{each for each in cases + gates if each[0] == name and len(spec) > 1}]
    )
    crash, fall = (rng.choice(cases) if rng.random() < 0.15 else None for _ in range(2))
    return spec, set(cases + gates) - dropped, crash, fall, rng.random() < 0.5


def model(spec, selected, crash, fall, in_ci):
    """Whether the run may exit 0."""
    judging = {each[0] for each in selected if len(each) == 2}
    judging |= {n for n in spec if sum(each[0] == n and len(each) == 3 for each in selected) == 12}
    judging |= {older for name in judging for older in spec[name]["after"]}
    if crash in selected and crash[0] not in judging:
        return False
    if in_ci and not judging:
        return False
    for name, own in spec.items():
        gates = {(name, stage) for stage in own["gates"]}
        if name not in judging:
            if in_ci and gates:
                return False
            continue
        if not gates <= selected or (own["staged"] and own["when"] is None):
            return False
        arms = ARMS[:2] if own["staged"] and own["when"] is False else ARMS
        needed = {(name, arm, seed) for arm in arms for seed in range(4)}
        watched = {"main": arms, "one": ARMS[:2], "two": arms[2:]}
        live = [stage for stage in own["gates"] if watched[stage]]
        if not live or not needed <= selected or crash in needed:
            return False
        for stage in live:
            if own["gates"][stage] == "empty" or (fall in needed and fall[1] in watched[stage]):
                return False
    return True


def name_of(case):
    return f"{case[0]}/{case[1]}-seed{case[2]}" if case else ""


@pytest.mark.parametrize("block", range(4))
def test_the_exit_status_is_the_model_s(run, pytester, monkeypatch, block):
    pytester.makeconftest(
        """
        import json, os
        def pytest_collection_modifyitems(items):
            items[:] = [item for item in items if item.name in json.loads(os.environ["KEPT"])]
        """
    )
    seen = set()
    for seed in range(20 * block, 20 * block + 20):
        spec, selected, crash, fall, in_ci = draw(rng := random.Random(seed))
        kept = [
            f"test_{n}_{rest[0]}_gate"
            if len(rest) == 1
            else f"test_{n}_episode[{{}}-seed{{}}]".format(*rest)
            for n, *rest in selected
        ]
        monkeypatch.setenv("KEPT", json.dumps(kept))
        monkeypatch.setenv("CI", str(in_ci))
        monkeypatch.setenv("FALL", name_of(fall))
        source, arguments, folder = SUITE.format(spec=json.dumps(spec)), [], None
        if rng.random() < 0.4:  # an earlier try, in which another case may have crashed
            monkeypatch.setenv("CRASH", name_of((rng.choice(list(spec)), rng.choice(ARMS), 1)))
            arguments, folder = ["--simgate-resume"], run(source).folder
        monkeypatch.setenv("CRASH", name_of(crash))
        done = run(source, *arguments, "-p", "no:cacheprovider", "--assert=plain", folder=folder)
        expected = model(spec, selected, crash, fall, in_ci)
        assert done.exit == (0 if expected else 1), (seed, spec, crash, fall, in_ci)
        seen.add(expected)
    assert seen == {True, False}
