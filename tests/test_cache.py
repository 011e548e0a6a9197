import subprocess
import sys

import pytest

from pytest_simgate.cache import cached_folder

FILL = """
import sys, time
from pytest_simgate.cache import cached_folder

def build(folder):
    print("built")
    time.sleep(0.5)
    (folder / "file").write_text("whole")

print((cached_folder("entry", build) / "file").read_text())
"""


@pytest.fixture(autouse=True)
def cold_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMGATE_CACHE", str(tmp_path / "cache"))


def test_eight_workers_fill_a_cold_cache_once():
    workers = [subprocess.Popen([sys.executable, "-c", FILL], stdout=-1) for _ in range(8)]
    said = [word for worker in workers for word in worker.communicate()[0].decode().split()]
    assert sorted(said) == ["built", *["whole"] * 8]


def test_a_build_that_broke_off_is_started_afresh():
    with pytest.raises(ZeroDivisionError):
        cached_folder("entry", lambda folder: ((folder / "half").touch(), 1 / 0))
    assert not (cached_folder("entry", lambda folder: None) / "half").exists()
