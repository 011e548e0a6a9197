"""The whole page, with Allure's generator, in headless Chromium."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from pytest_simgate.cli import main
from pytest_simgate.report import allure_results, generator

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(
    not CHROMIUM or not generator.is_installed(), reason="needs Chromium and `simgate setup`"
)
PLAYS = "video => video.play().then(() => video.videoWidth)"
TEXT_PX = """all => all.filter(each => each.checkVisibility()).map(each => {
    const { a, b } = each.getCTM();
    return parseFloat(getComputedStyle(each).fontSize) * Math.hypot(a, b);
})"""
OVERFLOWS = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
STATES = """
import pathlib, pytest
import pytest_simgate as simgate

STATE = pathlib.Path("state").read_text()
exp = simgate.Experiment("e", range(60), ["old", "new"], decides=("It may merge", "It may not"))

@exp.episodes
def test_episode(case, record):
    if (STATE, case.seed) == ("partial", 9):
        pytest.exit("stopped")
    assert (STATE, case.seed) != ("incomplete", 9), "the solver blew up"
    lost = {"failed": 40, "inconclusive": 6, "summarised": 40}.get(STATE, 0)
    record(success=case.arm == "old" or case.seed >= lost)

@exp.gate
def test_no_worse(results):
    old, new = (results.sample("success", arm=arm) for arm in exp.arms)
    assert new.difference(old).at_least(-0.1)
"""


@pytest.fixture(scope="module")
def report(toy, tmp_path_factory):
    folder = shutil.copytree(toy / "runs/2", tmp_path_factory.mktemp("browser") / "a run's [1]")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(toy)
        assert main(["report", str(folder)]) == 0
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def opened(browser, report):
    """Offline, and fails the test on any error, dialog or request that leaves the file."""
    size, granted = {"width": 1280, "height": 800}, ["clipboard-read", "clipboard-write"]
    page = browser.new_page(viewport=size, offline=True, permissions=granted)
    faults, own = [], ("data:", "blob:", report.parents[1].as_uri())
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(report.as_uri())
    page.wait_for_function("document.getElementById('app').textContent.includes('Total')")
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def page(browser, report):
    with opened(browser, report) as page:
        yield page


def find(page, cell, seed):
    page.get_by_label("Tier and arm").select_option(label=cell)
    page.locator(".finder").get_by_label("Seed").fill(str(seed))
    page.keyboard.press("Enter")
    return page.locator(".finder + .episode")


def test_from_the_first_screen_to_a_gate_to_its_video(page):
    overview = page.locator("#simgate")
    for text in ("Not green", "UNREGISTERED", "STAND-IN", "still reach the goal", "stops short"):
        expect(overview.get_by_text(text).first).to_be_in_viewport()
    expect(overview.locator(".limits").get_by_text("onerror=alert(1)")).to_be_in_viewport()
    assert overview.locator(".verdict").inner_text().startswith("No. The candidate stops short")
    expect(overview.locator(".findings .film")).to_contain_text("Left: slippery, new policy")
    badges = overview.locator(".status")
    expect(overview.get_by_text("Failed: The candidate succeeds as often")).to_be_in_viewport()
    colours = badges.evaluate_all("all => all.map(each => getComputedStyle(each).backgroundColor)")
    assert len(set(colours)) == 5

    page.keyboard.press("Tab")
    expect(overview.locator(".onward")).to_be_focused()
    overview.locator(".verdict").get_by_text("Gates").click()
    gate = overview.locator(".card[open]").first
    expect(gate).to_contain_text("first diverge at tick 4")
    expect(gate.get_by_text("pytest 'test_toy.py::").first).to_be_visible()
    expect(gate.locator("video[src]").first).to_be_visible()
    assert gate.locator("video").first.evaluate(PLAYS) == 646
    assert overview.locator("img").first.evaluate("image => image.naturalWidth") > 0


def test_allure_has_the_gate_with_its_category_history_and_video(page):
    page.locator(".card > summary").first.click()
    page.locator(".card[open]").first.get_by_text("Open in Allure").click()
    allure = page.locator("#app")
    expect(allure.get_by_text("Gates that failed")).to_be_visible()
    expect(page.locator("#simgate").get_by_text("STAND-IN")).to_be_in_viewport()
    expect(allure.get_by_test_id("test-result-tab-history")).to_contain_text("1")
    allure.get_by_text("slide/slippery-candidate-seed1 beside").click()
    assert allure.locator("video").first.evaluate(PLAYS) == 646
    page.get_by_text("← Overview").click()
    expect(page.get_by_text("What this cannot say")).to_be_visible()


def test_the_page_has_no_analytics_and_each_video_once(report):
    text = report.read_text()
    assert "googletagmanager" not in text and "gtag(" not in text
    starts = text.count('"AAAAIGZ0eXB')  # of an MP4 file, in base64
    assert starts == len(list(report.parent.glob("videos/*")))


def test_every_flipped_seed_leads_to_its_video_and_its_episode(page):
    page.locator(".card > summary").first.click()
    flips = page.locator(".card[open] .flips").first
    expect(flips).to_contain_text("success went yes → no on 20 seeds")
    seeds = flips.locator(".seeds a").all_inner_texts()
    assert seeds == [f"{seed} ▶" for seed in range(30) if seed % 3]
    flips.get_by_text("29 ▶").click()
    assert flips.locator("video").evaluate(PLAYS) == 646
    expect(flips.locator("figcaption")).to_contain_text("Right: slippery, baseline")
    assert flips.locator("tr").nth(1).inner_text().split() == ["success", "no", "yes"]
    flips.get_by_text("Open in Allure").click()
    expect(
        page.locator("#app").get_by_text("slide/slippery-candidate-seed29 beside")
    ).to_be_visible()


def test_commands_run_as_they_are_copied(page, toy, tmp_path):
    shutil.copy(toy / "test_toy.py", tmp_path)
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    environment["SIMGATE_CACHE"] = str(tmp_path / "cache")
    episode = find(page, "slippery, new policy", 7)

    def paste(place):
        episode.get_by_role("button").nth(place).click()
        expect(episode.get_by_role("button").nth(place)).to_have_text("Copied")
        command = page.evaluate("navigator.clipboard.readText()")
        return subprocess.check_output(
            command, shell=True, cwd=tmp_path, env=environment, text=True
        )

    said = " ".join(paste(0).split())
    assert "the robot FAILED its task metric now recorded success no no" in said
    assert "actions are the recorded ones" in said and "differs" not in said
    paste(1)
    assert (tmp_path / "slide-slippery-candidate-seed7.mp4").stat().st_size

    suite = tmp_path / "test_toy.py"
    suite.write_text(suite.read_text().replace("1 - 0.5 * slips", "1"))
    said = " ".join(paste(0).split())
    assert "success yes no differs" in said and "are NOT the recorded ones" in said
    expect(find(page, "slippery, new policy", 99)).to_contain_text("Seed 99 did not run here")
    expect(find(page, "flaky", 0)).to_contain_text("ZeroDivisionError")


def test_the_keyboard_and_the_back_button_stay_with_the_overview(page, report):
    link = page.locator(".verdict").get_by_text("Evidence")
    link.press("Enter")
    card = page.locator(f"#{link.get_attribute('data-reveal')}")
    expect(card.locator("> summary")).to_be_focused()
    page.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()

    video = page.locator(".findings video")
    video.press("Space")
    expect(video).to_have_js_property("paused", False)

    gate = page.locator(".gates .card").first
    gate.locator("> summary").evaluate("summary => summary.focus()")
    page.evaluate("document.getElementById('app').scrollIntoView()")
    page.keyboard.press("Enter")
    expect(gate).to_have_attribute("open", "")
    assert "#" not in page.url.rstrip("#/")


def test_nothing_overflows_or_is_dropped_and_a_phone_can_read_it(page):
    page.locator("#simgate details").evaluate_all("all => all.forEach(each => each.open = true)")
    assert page.locator("#simgate .wide").evaluate_all(OVERFLOWS) == 0
    headers = page.locator("#simgate th").all_inner_texts()
    assert "joint_13_error_rad" in headers and "frame_crc" not in headers
    expect(page.locator('#app [aria-label^="Success rate"]')).to_be_hidden()
    assert page.locator('#app [aria-label^="Success rate"]').count() == 1

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("html").evaluate_all(OVERFLOWS) == 0
    assert min(page.locator("#simgate svg text").evaluate_all(TEXT_PX)) >= 11
    scale = page.locator("#simgate img").first.evaluate("image => image.width / image.naturalWidth")
    assert scale * 10 * 130 / 72 >= 11  # a chart's 10 pt, at 130 dots an inch
    expect(page.locator("#app")).to_be_hidden()
    expect(find(page, "nominal, baseline", 3)).to_contain_text("progress_cm")


@pytest.mark.parametrize(
    ("state", "banner", "gate", "words"),
    [
        ("green", "It may merge", "passed", "UNREGISTERED: nothing shows"),
        ("failed", "1 gate failed. It may not", "failed", "yes → no on 40 seeds"),
        ("inconclusive", "1 gate inconclusive. It may not", "inconclusive", "allow both answers"),
        ("incomplete", "2 cases errored. It may not", "incomplete", "the solver blew up"),
        ("partial", "still to go. It may not", "incomplete", "PARTIAL"),
        ("summarised", "1 gate failed", "failed", "too many to list"),
    ],
)
def test_each_kind_of_run_says_what_it_is(
    browser, run_pytest, tmp_path, monkeypatch, state, banner, gate, words
):
    (tmp_path / "test_states.py").write_text(STATES)
    (tmp_path / "state").write_text(state)
    run_pytest(tmp_path, "--simgate-dir=run")
    if state == "summarised":
        monkeypatch.setattr(allure_results, "MAX_LISTED_CASES", 100)
    assert main(["report", str(tmp_path / "run")]) == 0
    with opened(browser, tmp_path / "run/report.html") as page:
        tone = "green" if state == "green" else "red"
        expect(page.locator(f".decision.{tone}")).to_contain_text(banner)
        page.locator(f".status.{gate}").click()
        expect(page.locator("#simgate").get_by_text(words).first).to_be_visible()
        expect(find(page, "new", 3)).to_contain_text("success")
