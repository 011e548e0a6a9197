"""report.html: an overview that settles the question, above Allure's own pages."""

import base64
import json
import re

import jinja2

from pytest_simgate.report import allure_results
from pytest_simgate.report.cards import Cards
from pytest_simgate.report.episode_index import EpisodeIndex
from pytest_simgate.report.run import Run, allure_id
from pytest_simgate.report.terms import terms_in
from pytest_simgate.results import describe
from pytest_simgate.results.commands import command

METRIC_COLUMNS = 8  # in one table, which then fits a laptop's screen
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("pytest_simgate.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.tests["checksum"] = describe.is_checksum
_BARE_PAGE = (
    '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8"></head>\n<body></body>'
)
# No setting turns Allure's analytics off.
_GOOGLE_TAG = re.compile(r'<script async src="https://www\.googletag.*?</script>.*?</script>', re.S)
_ALLURE_FILE = re.compile(r'(d\("data/attachments/[^"]*",)"([^"]*)"')


def report_html(run: Run, cards: Cards, allure_page: str | None, *, lists_cases: bool) -> bytes:
    paths = {each.path for card in (*cards.gates, *cards.findings) for each in card.media}
    media = {
        path.name: base64.b64encode(path.read_bytes()).decode()
        for path in sorted(paths & cards.embedded)
    }
    context = {
        "run": run,
        "cards": cards,
        "media": media,
        "has_allure": allure_page is not None,
        "notices": describe.notices(run.summary),
        "environment": allure_results.environment(run),
        "is_summarised": not lists_cases,
        "metric_columns": METRIC_COLUMNS,
        "left_out": allure_results.left_out,
        "index": EpisodeIndex(run, cards, lists_cases=lists_cases),
        "describe": describe,
        "terms_in": terms_in,
        "allure_id": allure_id,
        "command": command,
    }
    head, body = (
        _TEMPLATES.get_template(n).render(context) for n in ("head.html", "overview.html")
    )
    page = _share_media(_GOOGLE_TAG.sub("", allure_page or _BARE_PAGE), media)
    before, charset, rest = page.partition('<meta charset="utf-8">')
    between, opening, after = rest.partition("<body>")
    return "".join([before, charset, head, between, opening, body, after]).encode(errors="replace")


def _share_media(page: str, media: dict[str, str]) -> str:
    """Point Allure at the overview's copy of each file, so that a video is in the page once."""
    names = {encoded: name for name, encoded in media.items()}

    def shared(found: re.Match[str]) -> str:
        name = names.get(found[2])
        return f"{found[1]}simgateMedia[{json.dumps(name)}]" if name else found[0]

    return _ALLURE_FILE.sub(shared, page)
