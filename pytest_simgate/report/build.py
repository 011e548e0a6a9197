"""Builds everything that people read from a run folder."""

from pytest_simgate.errors import SetupError
from pytest_simgate.report import allure_results, generator
from pytest_simgate.report.cards import Cards
from pytest_simgate.report.history import HISTORY, keep_history
from pytest_simgate.report.junit import junit_xml
from pytest_simgate.report.markdown import summary_markdown
from pytest_simgate.report.page import report_html
from pytest_simgate.report.run import Run
from pytest_simgate.report.videos import render_videos
from pytest_simgate.results.commands import command
from pytest_simgate.results.run_folder import RunFolder

JUNIT, MARKDOWN, PAGE = "junit.xml", "summary.md", "report.html"
DERIVED = (JUNIT, MARKDOWN, PAGE, f"{allure_results.FOLDER}/")  # all that a rebuild writes
MAX_PAGE_BYTES = 25_000_000


def build_reports(folder: RunFolder) -> str:
    """End a run: write the reports, and return the lines that tell where to look."""
    try:
        run = Run(folder)
        write_text_reports(run)  # first, so that CI has them whatever happens next
        keep_history(run)
        missing_videos = render_videos(run)
        return "\n".join(filter(None, [missing_videos, write_pages(run)]))
    except OSError:
        raise  # a full disk is the run's problem too
    except Exception as error:  # the results are in, and no fault in drawing them may end the run
        return (
            f"The results are kept, but the report could not be built ({error!r}): "
            f"`{command('simgate', 'report', str(folder.path))}` tries again."
        )


def write_text_reports(run: Run) -> None:
    folder = run.folder
    folder.write(folder.path / JUNIT, junit_xml(run))
    folder.write(folder.path / MARKDOWN, summary_markdown(run).encode(errors="replace"))


def write_pages(run: Run) -> str:
    """From the run folder alone, and with none of the code that it names."""
    path, cards = run.folder.path / PAGE, Cards(run)
    lists_cases = len(run.records) <= allure_results.MAX_LISTED_CASES
    page, lacking = _page(run, cards, lists_cases=lists_cases)
    if lists_cases and len(page) > MAX_PAGE_BYTES:
        page, lacking = _page(run, cards, lists_cases=False)
    run.folder.write(path, page)
    again = command("simgate", "report", run.typed_path)
    return f"Report: {path}" + (f"\n  overview only: {lacking}, then `{again}`" if lacking else "")


def _page(run: Run, cards: Cards, *, lists_cases: bool) -> tuple[bytes, str]:
    """The page, and why it lacks Allure's part if it does."""
    allure_results.AllureResults(run, cards).write(lists_cases=lists_cases)
    path, allure_page, lacking = run.folder.path, None, ""
    try:
        allure_page = generator.generate(path / allure_results.FOLDER, path / HISTORY, run.title)
    except SetupError as error:
        lacking = str(error)
    return report_html(run, cards, allure_page, lists_cases=lists_cases), lacking
