import pytest

pytestmark = pytest.mark.usefixtures("example")


@pytest.fixture
def suite(pytester, example):
    """Made small in the file, since --simgate-seeds gives no verdict."""
    path = pytester.path / "test_wrist.py"
    text = path.read_text()
    assert len(text.splitlines()) <= 10
    path.write_text(text.replace("range(50)", "range(5000, 5012)"))


def test_it_ends_in_a_verdict_and_a_report_with_videos(pytester, suite, run):
    status, summary = run()
    assert (status, summary["verdicts"]) == (0, {"wrist_screen": "inconclusive"})  # of blur
    sentence = summary["findings"]["wrist_screen"]["sentence"]
    assert "The wrist is used" in sentence and "Not asked" in sentence
    assert "<video" in (pytester.path / "run/report.html").read_text()


def test_a_blind_policy_is_not_called_flat(pytester, suite, run):
    pytester.makepyfile(blind="def load():\n    return lambda _: [[0.1, 0.0, -0.3, 1.0]] * 25")
    status, summary = run("--simgate-policy=mine=blind:load")
    assert (status, summary["verdicts"]) == (1, {"wrist_screen": "F-instrument"})
