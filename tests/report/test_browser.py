"""The whole page, with Allure's generator, in headless Chromium."""

import shutil

import pytest

from pytest_simgate.cli import main
from pytest_simgate.report import generator

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(
    not CHROMIUM or not generator.is_installed(), reason="needs Chromium and `simgate setup`"
)
PLAYS = "video => video.play().then(() => video.videoWidth)"


@pytest.fixture(scope="module")
def report(toy, tmp_path_factory):
    folder = shutil.copytree(toy / "runs/2", tmp_path_factory.mktemp("browser") / "a run [1]")
    assert main(["report", str(folder)]) == 0
    return folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, report):
    """Offline, and fails the test on any error, dialog or request that leaves the file."""
    page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True)
    faults, own = [], ("data:", "blob:", report.as_uri())
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(report.as_uri())
    page.locator("#app").get_by_text("Total").first.wait_for()
    yield page
    page.close()
    assert faults == []


def test_from_the_first_screen_to_a_gate_to_its_video(page):
    overview = page.locator("#simgate")
    for text in ("Not green", "UNREGISTERED", "STAND-IN", "still reach the goal", "stops short"):
        expect(overview.get_by_text(text).first).to_be_in_viewport()
    expect(overview.locator(".limits").get_by_text("onerror=alert(1)")).to_be_in_viewport()
    badges = overview.locator(".status")
    expect(badges.first).to_be_in_viewport()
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
    page.get_by_text("Open in Allure").first.click()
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
    assert text.count('"GkXfo') == len(list(report.parent.glob("videos/*")))  # WebM in base64
