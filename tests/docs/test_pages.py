import inspect
import json
import re

import msgspec
import pytest

import pytest_simgate as simgate
from pytest_simgate.honesty.readers.declaration import Declaration
from pytest_simgate.rollout.policies.spec import PolicySpec, parse_spec
from tests.docs import api_page
from tests.docs.manual import PAGES, ROOT, blocks_of, prose_of

MOST_WORDS = 14_000
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_reference_is_that_of_the_code():
    assert api_page.PAGE.read_text("utf-8") == api_page.page(), "python -m tests.docs.api_page"


def test_the_reference_has_every_name_and_explains_every_argument():
    names = [name for group in api_page.NAMES.values() for name in group]
    assert set(simgate.__all__) <= set(names)
    for name in names:
        thing = api_page.resolved(name)
        if name in simgate.DECLARERS or "Args:" in inspect.getdoc(thing):
            assert api_page.explained(thing) - {"SetupError", "FootageError"} == set(
                inspect.signature(thing).parameters
            ), name
    assert api_page.explained(PolicySpec) == PolicySpec.__annotations__.keys() - {
        "keywords",
        "given",
    }
    assert ": None\n" not in api_page.page()  # an option with no help


def test_the_manual_stays_short():
    words = [len(page.read_text("utf-8").split()) for page in PAGES if page != api_page.PAGE]
    assert sum(words) <= MOST_WORDS


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", prose_of(target))
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@each_page
def test_every_block_is_run_or_marked(page):
    assert "```" not in prose_of(page)
    commands = (ROOT / ".ci/run").read_text().splitlines()
    for block in blocks_of(page):
        if block.elsewhere == "run by .ci/run":
            assert {x.partition("#")[0].strip() for x in block.text.splitlines()} <= set(commands)
        elif block.elsewhere:
            assert block.text == (ROOT / block.elsewhere).read_text("utf-8")
        elif block.language == "json":
            msgspec.convert(json.loads(block.text), Declaration)
        elif block.is_run_here:
            assert block.language in ("python", "sh", "console")


@each_page
def test_the_targets_options_and_specs_that_it_names_exist(page):
    text, makefile = page.read_text("utf-8"), (ROOT / "Makefile").read_text()
    for target in re.findall(r"(?m)(?:`|^)make ([a-z-]+)", text):
        assert re.search(rf"(?m)^{target}:", makefile), target
    reference = api_page.PAGE.read_text("utf-8")
    for option in set(re.findall(r"--simgate-[a-z-]*[a-z]", text)) - {"--simgate-squint"}:
        assert re.search(rf"(?m)^- `{option}[ `]", reference), option
    for command in re.findall(r"(?m)(?:`|^|\$ )simgate ([a-z]+)", text):
        assert f"### simgate {command}\n" in reference
    for spec in re.findall(r"(?:ws://[\w.-]+:\d+|my_policy:load)[^\s`'\"]*", text):
        parse_spec(spec)
