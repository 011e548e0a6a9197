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
from pytest_simgate.results.run_folder import RunFolder

JUNIT, MARKDOWN, PAGE = "junit.xml", "summary.md", "report.html"
DERIVED = (JUNIT, MARKDOWN, PAGE, f"{allure_results.FOLDER}/")  # all that a rebuild writes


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
            f"`simgate report {folder.path}` tries again."
        )


def write_text_reports(run: Run) -> None:
    folder = run.folder
    folder.write(folder.path / JUNIT, junit_xml(run))
    folder.write(folder.path / MARKDOWN, summary_markdown(run).encode(errors="replace"))


def write_pages(run: Run) -> str:
    """From the run folder alone, and with none of the code that it names."""
    path, cards = run.folder.path, Cards(run)
    allure_results.AllureResults(run, cards).write()
    allure_page, lacking = None, ""
    if not generator.is_installed():
        lacking = "for Allure's pages, run `simgate setup` and then `simgate report RUN`"
    else:
        try:
            allure_page = generator.generate(
                path / allure_results.FOLDER, path / HISTORY, run.title
            )
        except SetupError as error:
            lacking = str(error)
    run.folder.write(path / PAGE, report_html(run, cards, allure_page))
    return f"Report: {path / PAGE}" + (f"\n  overview only: {lacking}" if lacking else "")
