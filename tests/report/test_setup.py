from pytest_simgate.cli import main, setup
from pytest_simgate.report import generator


def test_a_failed_install_says_why_and_does_not_count_as_installed(tmp_path, monkeypatch, capsys):
    for name, script in {"node": "echo v22.1.0", "npm": "echo no network >&2; exit 1"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(setup, "find_spec", lambda name: None)  # no driver to fetch
    assert main(["setup"]) == 2
    assert "from npm (no network)" in capsys.readouterr().err
    assert not generator.is_installed()


def test_a_package_that_cannot_be_fetched_names_the_other_way(tmp_path, monkeypatch, capsys):
    async def solve(*_, **__):
        raise RuntimeError("no network")

    monkeypatch.setattr("rattler.solve", solve)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(setup, "find_spec", lambda name: None)
    assert main(["setup"]) == 2
    assert "(no network): check the network, or install Node" in capsys.readouterr().err
