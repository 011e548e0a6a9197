"""A real run is verified, packed and compared; then copies of it are tampered with."""

import json
import os
import random
import shutil
import stat
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pytest_simgate.cli import main
from pytest_simgate.json_formats import json_data
from pytest_simgate.results import archive
from pytest_simgate.results.run_folder import RunFolder
from pytest_simgate.results.seal import seal
from pytest_simgate.stats import intervals

SUITE = """
import os, random, time
import pytest_simgate as simgate

exp = simgate.Experiment("grip", seeds=range(30), arms=["old", "new"], follows={"new": "old"})
quick = simgate.Experiment("quick", seeds=range(60), sequential=simgate.Sequential(look_every=20))
shaky = simgate.Experiment("shaky", seeds=range(3))

@exp.episodes
@quick.episodes
@shaky.episodes
def test_episode(case, record):
    assert (case.experiment, case.seed) != ("shaky", 1), "the simulator fell over"
    reach = random.Random(case.seed).random() + 0.2 * (case.arm == "new")
    record(success=reach > 0.3, cm=10 * reach, unused=1, at_ns=time.time_ns())
    record.trace([[case.seed], [reach + float(os.environ.get("DRIFT", 0))]], [[0.0]])

@exp.gate
def test_no_worse(results):
    old, new = (results.sample("success", arm=arm) for arm in ("old", "new"))
    assert results.starts(arm="new").identical_to(results.starts(arm="old"))
    assert new.difference(old).at_least(-0.2) | new.mean().at_most(0)

@exp.gate
def test_far_better(results):
    assert results.sample("cm", arm="new").difference(results.sample("cm", arm="old")).at_least(9)

@quick.gate
def test_moves(results):
    assert results.sample("cm").mean().within(1, float("inf"))

@exp.verdict
def test_verdict(results):
    return "no-worse"
"""
TRACE = "traces/grip/new-seed3.npz"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "test_grip.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "--simgate-dir=run"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout
    return folder / "run"


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "run")


@pytest.fixture
def simgate(capsys):
    def call(*arguments):
        return main([*map(str, arguments)]), "".join(capsys.readouterr())

    return call


def summary(change):
    def tamper(run):
        content = json.loads((run / "summary.json").read_text())
        gates = {gate["id"].partition("::test_")[2]: gate for gate in content["gates"]}
        change(content, gates)
        (run / "summary.json").write_text(json.dumps(content))

    return tamper


def records(change):
    """`change` gets all the records, and that of grip/new-seed3."""

    def tamper(run):
        found = [json.loads(line) for line in (run / "episodes.jsonl").read_text().splitlines()]
        change(found, next(r for r in found if (r["arm"], r["seed"]) == ("new", 3)))
        (run / "episodes.jsonl").write_text("".join(json.dumps(r) + "\n" for r in found))

    return tamper


def estimate(change):
    return summary(lambda _, gates: change(gates["far_better"]["estimates"][0]))


def drop_the_error(found, _):
    found[:] = [record for record in found if record["status"] == "ok"]


def pickle_a_trace(run):
    np.savez(run / TRACE, states=np.array([os.getcwd], object), actions=np.zeros(1))


def narrow_a_look(_, gates):
    stated = gates["moves"]["estimates"][0]
    cm = [10 * random.Random(seed).random() for seed in range(stated["n"])]
    stated["recipe"]["confidence"], stated["low"] = 0.95, intervals.mean(cm).low


# These contradict the run's own records, so they are caught even when the seal is forged too.
CONTRADICTIONS = {
    "flipped outcome": (records(lambda _, r: r["metrics"].update(success=False)), "records give"),
    "edited unused metric": (records(lambda _, r: r["metrics"].update(unused=2)), "mean unused"),
    "removed record": (records(lambda found, r: found.remove(r)), "no result for seeds 3"),
    "repeated record": (records(lambda found, r: found.append(r)), "seed3 appears twice"),
    "added record": (records(lambda all_, r: all_.append(r | {"seed": 99})), "not in the design"),
    "hidden error": (records(drop_the_error), "errors is 1 where the records give 0"),
    "edited start": (records(lambda _, r: r.update(start_sha256="0")), "outcome is 'holds'"),
    "garbled record": (lambda run: (run / "episodes.jsonl").write_text("{\n"), "line 1"),
    "swapped trace": (
        lambda run: shutil.copy(run / "traces/grip/old-seed3.npz", run / TRACE),
        "new-seed3 does not match the hash",
    ),
    "removed trace": (lambda run: (run / TRACE).unlink(), "new-seed3 is missing"),
    "added trace": (lambda run: shutil.copy(run / TRACE, run / "traces/x.npz"), "no record claims"),
    "pickled trace": (pickle_a_trace, "allow_pickle"),
    "moved interval": (estimate(lambda e: e.update(low=9.5)), "low is 9.5"),
    "inflated n": (estimate(lambda e: e.update(n=300)), "n is 300"),
    "moved bound": (estimate(lambda e: e["checks"][0].update(bounds=[0])), "records give 'holds'"),
    "code in a recipe": (estimate(lambda e: e["recipe"].update(operation="exec")), "unknown op"),
    "look at plain 95%": (summary(narrow_a_look), "low is"),
    "flipped gate": (summary(lambda _, g: g["far_better"].update(status="passed")), "ended with"),
    "passed on a failed check": (
        summary(lambda _, g: g["far_better"].update(status="passed", message="")),
        "marked passed, but its check",
    ),
    "cleared problems": (summary(lambda s, _: s.update(problems=[])), "marked green"),
    "removed field": (estimate(lambda e: e.pop("low")), "missing required field `low`"),
    "wrong type": (estimate(lambda e: e.update(n="30")), "Expected `int`, got `str`"),
    "unknown status": (summary(lambda _, g: g["moves"].update(status="fine")), "'fine'"),
    "garbled design": (summary(lambda s, _: s["designs"]["grip"].clear()), "is damaged"),
    "other verdict": (summary(lambda s, _: s.update(verdicts={"grip": "better"})), "verdicts"),
}
ALTERATIONS = {
    "added file": (lambda run: (run / "notes.txt").write_text("fine"), "notes.txt was added"),
    "dropped gate": (summary(lambda s, _: s["gates"].pop()), "summary.json was changed"),
    "other commit": (summary(lambda s, _: s["provenance"].update(commit="a")), "summary.json was"),
    "edited timing": (records(lambda _, r: r.update(duration_s=9)), "grip/new-seed3 was changed"),
    "removed seal": (lambda run: (run / "seal.json").unlink(), "seal.json is missing"),
    "link": (lambda run: (run / "peek").symlink_to(run / TRACE), "peek is a link"),
}


def test_an_untouched_run_verifies_and_accounts_for_what_it_left_out(run, simgate):
    status, said = simgate("verify", run)
    assert status == 0, said
    assert "excluded: shaky/seed1: the simulator fell over" in said and "1 failed" in said


def test_the_summarys_types_hold_all_that_a_run_writes(run):
    assert json_data(RunFolder(run).summary()) == json.loads((run / "summary.json").read_bytes())


@pytest.mark.parametrize("name", CONTRADICTIONS)
def test_a_contradiction_is_named_even_under_a_forged_seal(run, simgate, name):
    tamper, cause = CONTRADICTIONS[name]
    tamper(run)
    if name != "garbled record":  # which cannot be sealed
        seal(RunFolder(run))
    status, said = simgate("verify", run)
    assert status == 1 and cause in said, said


@pytest.mark.parametrize("name", ALTERATIONS)
def test_an_alteration_is_named_even_under_a_regenerated_manifest(run, simgate, name):
    tamper, cause = ALTERATIONS[name]
    tamper(run)
    RunFolder(run).write_manifest()
    status, said = simgate("verify", run)
    assert status == 1 and cause in said, said


def test_the_published_seal_exposes_a_consistent_forgery(run, simgate):
    published = seal(RunFolder(run))
    assert simgate("verify", run, "--seal", published)[0] == 0
    ALTERATIONS["other commit"][0](run)
    seal(RunFolder(run))
    assert simgate("verify", run, "--seal", published)[0] == 1


def test_a_run_without_its_manifest_or_of_another_format_is_refused(run, simgate):
    (run / "MANIFEST.sha256").unlink()
    assert "MANIFEST.sha256 is missing" in simgate("verify", run)[1]
    summary(lambda content, _: content.update(format=2))(run)
    status, said = simgate("verify", run)
    assert status == 2 and "format 2" in said


@pytest.mark.parametrize(
    ("drift", "status", "text"), [("0", 0, "rerun"), ("1e-9", 1, "another trace")]
)
def test_rerun_episodes_must_match_bit_for_bit(original, simgate, monkeypatch, drift, status, text):
    monkeypatch.setenv("DRIFT", drift)
    found, said = simgate("verify", original, "--rerun", original.parent, "--episodes", 40)
    assert found == status and text in said, said


def test_rerun_episodes_must_give_their_metrics_too(original, run, simgate):
    def inflate(found, _):
        for record in found:
            record["metrics"].update(unused=2) if record["metrics"] else None

    records(inflate)(run)
    summary(lambda s, _: [cell["means"].update(unused=2) for cell in s["cells"]])(run)
    seal(RunFolder(run))
    assert simgate("verify", run)[0] == 0
    status, said = simgate("verify", run, "--rerun", original.parent)
    assert status == 1 and "gave unused 1 when run again, not 2" in said and "at_ns" not in said


def test_a_judged_metric_that_never_repeats_is_not_verified(original, simgate, tmp_path):
    (tmp_path / "test_grip.py").write_text(SUITE.replace("10 * reach", "random.random()"))
    status, said = simgate("verify", original, "--rerun", tmp_path, "--episodes", 20)
    assert status == 1 and "list it in `timings`" in said


def test_an_archive_verifies_compares_and_is_reproducible(run, simgate):
    packed, twin = run.with_suffix(".zip"), run.with_name("twin.zip")
    assert simgate("pack", run)[0] == simgate("pack", run, "-o", twin)[0] == 0
    assert packed.read_bytes() == twin.read_bytes()
    assert simgate("verify", packed)[0] == 0
    assert "exists" in simgate("pack", run)[1]
    said = simgate("compare", packed, "--where", "experiment=grip", "--arms", "old,new", "--json")[
        1
    ]
    gates = json.loads((run / "summary.json").read_text())["gates"]
    gated = next(gate for gate in gates if "no_worse" in gate["id"])["estimates"][0]
    assert json.loads(said)["low"] == gated["low"]
    packed.write_bytes(packed.read_bytes() + b"\0")
    assert "does not match run.zip.sha256" in simgate("verify", packed)[1]


def test_compare_neither_pools_cells_nor_drops_errors(run, simgate):
    assert "never pooled" in simgate("compare", run, run)[1]
    status, said = simgate("compare", run, run, "--where", "experiment=shaky")
    assert status == 2 and "seed 1: success is empty" in said


def test_a_tampered_run_is_not_packed(run, simgate):
    (run / TRACE).unlink()
    assert simgate("pack", run)[0] == 1 and not run.with_suffix(".zip").exists()


@pytest.mark.parametrize(
    ("name", "mode", "size_bytes", "cause"),
    [
        ("../escaped", stat.S_IFREG, 1, "outside"),
        ("{tmp}/escaped", stat.S_IFREG, 1, "outside"),
        ("..\\escaped", stat.S_IFREG, 1, "outside"),
        ("link", stat.S_IFLNK, 1, "is a link"),
        ("large", stat.S_IFREG, 2000, "limit of 1,000 bytes"),
    ],
)
def test_an_unsafe_archive_is_refused_before_anything_is_written(
    tmp_path, monkeypatch, name, mode, size_bytes, cause
):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    member = zipfile.ZipInfo(name.format(tmp=tmp_path))
    member.external_attr = mode << 16
    with zipfile.ZipFile(tmp_path / "bad.zip", "w") as packed:
        packed.writestr("summary.json", "{}")
        packed.writestr(member, bytes(size_bytes), zipfile.ZIP_DEFLATED)
    with pytest.raises(archive.RunFolderError, match=cause):
        archive.unpack(tmp_path / "bad.zip", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["bad.zip"]
