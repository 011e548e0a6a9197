import shutil
from dataclasses import replace

import pytest

from pytest_simgate.cli import main
from pytest_simgate.results import archive, seal
from pytest_simgate.results.run_folder import RunFolder


def test_a_rebuild_from_the_folder_alone_gives_the_same_files(folder, tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()  # at its place in a project, since its commands name that
    folder = RunFolder(folder.path.rename(tmp_path / "runs/2"))
    (tmp_path / "test_toy.py").touch()
    monkeypatch.chdir(tmp_path)
    before = folder.file_hashes()
    shutil.rmtree(folder.path / "allure-results")
    (folder.path / "report.html").unlink()
    (folder.path / "summary.md").write_text("All green!")
    assert main(["report", str(folder.path)]) == 0
    assert folder.file_hashes() == before
    assert seal.changes(folder) == []


def test_a_rebuild_runs_no_code_that_the_run_names(folder, tmp_path, monkeypatch):
    (tmp_path / "test_toy.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.rmtree(folder.path / "videos")
    seal.seal(folder)
    assert main(["report", "run"]) == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("cover_up", ["none", "new manifest", "no manifest"])
def test_changed_evidence_is_refused_and_not_sealed_again(folder, capsys, cover_up):
    episodes = folder.path / "episodes.jsonl"
    episodes.write_text(episodes.read_text().replace('"success": false', '"success": true', 1))
    if cover_up == "new manifest":
        folder.write_manifest()
    elif cover_up == "no manifest":
        (folder.path / "MANIFEST.sha256").unlink()
    before = folder.file_hashes()
    assert main(["report", str(folder.path)]) == 2
    assert "episodes.jsonl was changed" in capsys.readouterr().err
    assert folder.file_hashes() == before


def test_a_killed_run_gets_a_partial_report_and_no_seal(folder):
    folder.write_summary(replace(folder.summary(), finished=False))
    for name in ("MANIFEST.sha256", "seal.json"):
        (folder.path / name).unlink()
    assert main(["report", str(folder.path)]) == 0
    assert "PARTIAL" in (folder.path / "report.html").read_text()
    assert not (folder.path / "seal.json").exists()


def test_an_archive_is_unpacked_beside_itself_and_overwrites_nothing(folder, tmp_path, capsys):
    archive.pack(folder, tmp_path / "sent.zip")
    assert main(["report", str(tmp_path / "sent.zip")]) == 0
    assert f"Report: {tmp_path}/sent/report.html" in capsys.readouterr().out
    assert seal.changes(RunFolder(tmp_path / "sent")) == []
    assert main(["report", str(tmp_path / "sent.zip")]) == 2
