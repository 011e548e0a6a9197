import json
import os
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from pytest_simgate.report import allure_results, build, cards, generator
from pytest_simgate.report.junit import junit_xml
from pytest_simgate.report.markdown import MAX_CHARACTERS, summary_markdown
from pytest_simgate.report.run import Run
from pytest_simgate.results import describe, seal
from pytest_simgate.results.run_folder import RunFolderError


def allure_results_of(folder):
    results = (json.loads(p.read_bytes()) for p in folder.path.glob("allure-results/*-result.json"))
    return {result["fullName"].removeprefix("test_toy.py::"): result for result in results}


def test_without_the_generator_all_is_kept_and_one_message_names_the_remedy(toy, folder):
    assert (toy / "output.txt").read_text().count("simgate setup") == 1
    assert "The candidate stops short" in (folder.path / "report.html").read_text()
    assert seal.changes(folder) == []


def test_junit_is_red_for_every_gate_that_did_not_pass(folder):
    root = ElementTree.parse(folder.path / "junit.xml").getroot()  # despite an escape character
    kinds = {c.get("name"): [(e.tag, e.get("type")) for e in c] for c in root.iter("testcase")}
    assert kinds["test_success_is_no_worse"] == [("failure", "failed")]
    assert kinds["test_progress_is_kept"] == [("failure", "inconclusive")]
    assert kinds["test_needs_every_case"] == [("error", "incomplete")]
    assert kinds["test_ice"] == [("skipped", "skipped")]
    assert kinds["seed0"] == [("error", "error")]
    assert [root.get(total) for total in ("tests", "failures", "errors")] == ["8", "2", "2"]


def test_junit_is_red_when_only_the_run_is(folder):
    run = Run(folder)
    run.gates, run.records = [gate for gate in run.gates if gate.status == "passed"], {}
    run.summary = replace(run.summary, problems=["pytest failed outside the experiments"])
    assert ElementTree.fromstring(junit_xml(run)).get("errors") == "1"
    run.summary = replace(run.summary, problems=[])
    assert ElementTree.fromstring(junit_xml(run)).get("errors") == "0"


def test_only_a_whole_run_is_called_green(folder):
    summary = replace(folder.summary(), problems=[])
    passed = next(gate for gate in summary.gates if gate.status == "passed")

    def decided(*gates, **changes):
        return describe.decision(replace(summary, gates=list(gates), **changes))

    assert decided(passed) == ("green", "The checks on this study passed. Gates: 1 passed")
    left_out = replace(passed, selected=False)
    assert decided(passed, left_out) == ("amber", "No decision. Gates: 1 passed, 1 deselected")
    assert decided()[0] == decided(passed, exploratory=True)[0] == "amber"
    designs = {"slide": replace(summary.designs["slide"], decides=["It may merge", "It may not"])}
    assert decided(passed, designs=designs)[1].startswith("It may merge.")
    assert decided(passed, designs=designs, problems=["x"])[1] == "Not green: x. It may not."


def test_the_terminal_ends_in_a_screenful_and_v_gives_the_rest(toy, run_pytest):
    ending = (toy / "output.txt").read_text().rpartition("= simgate")[2].splitlines()
    assert sum(-(-len(line) // 80) for line in ending if "simgate setup" not in line) <= 24
    said = " ".join(" ".join(ending).split())
    order = ["FAILED test_success_is_no_worse", "-0.667", "stops short", "slide: worse", "Report:"]
    assert [said.index(each) for each in order] == sorted(map(said.index, order))
    assert "test_stops_early" not in said
    verbose = run_pytest(toy, "-v", "-k", "coin or stops_early", "--simgate-dir=verbose").stdout
    assert "PASSED       test_stops_early" in verbose


def test_each_estimate_is_told_once_and_without_absurd_advice(folder):
    gate = next(each for each in folder.summary().gates if each.status == "inconclusive")
    (estimate,) = gate.estimates
    near, hopeless = (replace(estimate.checks[0], seeds_to_settle=n) for n in (400, 343_636))
    advised = replace(gate, estimates=[replace(estimate, checks=[near])])
    assert "about 400 seeds might settle it" in describe.measurements(advised)[0]
    corrected = replace(estimate, confidence=0.975, checks=[hopeless])
    (line,) = describe.measurements(
        replace(gate, estimates=[replace(estimate, checks=[]), corrected])
    )
    assert line.endswith("at 97.5%, n=30; at least 0.77: inconclusive")
    assert describe.measurements(gate, shown_above=[gate]) == []


def test_a_gate_that_tests_a_point_says_so(folder):
    run = Run(folder)
    estimates = [replace(each, checks=[]) for each in run.gates[0].estimates]
    assert "not the interval" not in summary_markdown(run)
    run.gates[0] = replace(run.gates[0], status="passed", estimates=estimates)
    build.write_pages(run)
    assert "not the interval" in summary_markdown(run)
    assert "not the interval" in (folder.path / "report.html").read_text()


def test_markdown_gives_the_decision_the_intervals_and_the_flipped_seeds(folder):
    text = (folder.path / "summary.md").read_text()
    assert text.startswith("## ❌ Not green: 1 gate failed")
    assert "**-0.667 [-0.808, -0.477]**, n=30; at least -0.1: fails" in text
    assert "yes → no on 20 seeds (1, 2, 4, 5, 7," in text
    assert "26, 28, 29)" in text and "slippery/new policy" in text
    assert "test_episode[slippery-candidate-seed1]' --simgate-recorded=runs/2`" in text


def test_markdown_keeps_users_text_as_text_and_fits_a_comment(folder):
    markdown_it = pytest.importorskip("markdown_it")
    run = Run(folder)
    run.gates[0] = replace(run.gates[0], id="test_toy.py::test_odd[a|`<b>]")
    page = markdown_it.MarkdownIt("commonmark").enable("table").render(summary_markdown(run))
    assert "<code>test_odd[a|`&lt;b&gt;]</code>" in page
    assert "[a](b) | &lt;/script&gt;" in page
    assert not any(markup in page for markup in ("<img", "<a ", "@everyone", "https://"))
    run.gates *= 200
    assert len(summary_markdown(run)) < MAX_CHARACTERS + 100


def test_allure_tells_the_statuses_apart_and_a_failed_task_is_no_broken_test(folder):
    results = allure_results_of(folder)
    gates = ["success_is_no_worse", "progress_is_kept", "needs_every_case", "ice", "stops_early"]
    statuses = [results[f"test_{gate}"]["status"] for gate in gates]
    assert statuses == ["failed", "unknown", "broken", "skipped", "passed"]
    slipped = results["slide/slippery-candidate-seed1"]
    assert (slipped["status"], slipped["name"][:22]) == ("passed", "seed 1  ·  success: no")
    assert slipped["titlePath"] == ["slide", "Episodes of floors", "slippery", "candidate"]
    assert "ZeroDivisionError" in results["flaky/seed0"]["statusDetails"]["message"]
    assert len({result["historyId"] for result in results.values()}) == len(results)


def test_every_gate_that_measured_has_well_formed_pictures(folder):
    results = allure_results_of(folder)

    def pictures(gate):
        entries = [a for a in results[gate]["attachments"] if a["type"] == "image/svg+xml"]
        paths = {a["name"].rpartition(": ")[2]: a["source"] for a in entries}
        roots = {n: ElementTree.parse(folder.path / "allure-results" / p) for n, p in paths.items()}
        return {name: " ".join(root.getroot().itertext()) for name, root in roots.items()}

    success = pictures("test_success_is_no_worse")
    assert "bound -0.1" in success["interval"]
    assert "only baseline: 20" in success["seeds"]
    assert "new policy" in pictures("test_progress_is_kept")["seeds"]
    assert "identical: 30" in pictures("test_starts_are_paired")["seeds"]
    assert "sequential path" in pictures("test_stops_early")


@pytest.mark.parametrize("limit", [(allure_results, "MAX_LISTED_CASES"), (build, "MAX_PAGE_BYTES")])
def test_past_a_limit_cells_are_summarised_and_suspects_stay(folder, monkeypatch, limit):
    monkeypatch.setattr(*limit, 100)
    build.write_pages(Run(folder))
    results = allure_results_of(folder)
    assert len(results) < 45
    assert results["slide/slippery/candidate/ok"]["name"] == "30 episodes, summarised"
    assert {"flaky/seed0", "slide/slippery-candidate-seed1"} <= results.keys()
    assert "too many to list" in (folder.path / "report.html").read_text()


def test_a_file_past_the_budget_stays_in_the_run_folder(folder):
    run = Run(folder)
    entry = folder.attach("huge", "image/png", "png", os.urandom(cards.MAX_EMBEDDED_BYTES + 1))
    run.gates[0].attachments.append(entry)
    build.write_pages(run)
    page = (folder.path / "report.html").read_text()
    assert len(page) < 1_000_000
    assert f"It is {entry['source']} in the run folder" in page


def test_an_attachment_outside_the_folder_is_refused(folder):
    (folder.path.parent / "private.png").write_text("private")
    run = Run(folder)
    run.gates[0].attachments[:] = [{"name": "x", "type": "image/png", "source": "../private.png"}]
    with pytest.raises(RunFolderError, match="is not in"):
        build.write_pages(run)


@pytest.mark.parametrize("ends", [(None, None, None), (0, 0, 0), (-1e300, 0, 1e300), (1, 1, None)])
def test_open_and_degenerate_intervals_can_be_drawn(folder, ends):
    run = Run(folder)
    estimates, (low, point, high) = run.gates[0].estimates, ends
    estimates[0] = replace(estimates[0], low=low, point=point, high=high)
    svg = cards.Cards(run).gates[0].measurements[0].pictures["interval"].file()
    assert ElementTree.fromstring(svg).findall("{*}line")
    assert b'"nan"' not in svg and b'inf"' not in svg


def test_a_fault_in_drawing_loses_no_result(folder, monkeypatch):
    (folder.path / "junit.xml").unlink()
    monkeypatch.setattr(cards, "seed_picture", lambda *_: 1 / 0)
    assert "The results are kept" in build.build_reports(folder)
    assert (folder.path / "junit.xml").exists()


def test_a_broken_generator_leaves_the_overview(folder, tmp_path):
    (tmp_path / f"cache/allure-{generator.ALLURE_VERSION}").mkdir(parents=True)
    (tmp_path / f"cache/allure-{generator.ALLURE_VERSION}/.complete").touch()
    (folder.path / "report.html").unlink()
    assert "the Allure generator failed" in build.build_reports(folder)
    assert "Not green" in (folder.path / "report.html").read_text()


def test_history_holds_earlier_runs_only(toy):
    (point,) = map(json.loads, (toy / "runs/2/allure-history.jsonl").read_text().splitlines())
    assert point["name"] == "1"
    assert not (toy / "runs/1/allure-history.jsonl").exists()


def test_the_documented_line_loads_the_records_into_pandas(toy):
    pandas = pytest.importorskip("pandas")
    with open(toy / "runs/2/episodes.jsonl") as lines:  # noqa: PTH123
        frame = pandas.json_normalize(list(map(json.loads, lines)))
    means = frame.groupby(["experiment", "tier", "arm"])["metrics.success"].mean()
    assert means["slide", "slippery", "candidate"] == pytest.approx(1 / 3)


def test_reporting_imports_no_plotting_library():
    code = "import sys, pytest_simgate.report.build; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
