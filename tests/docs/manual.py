"""The manual's pages and code blocks.

tests/whole_runs/test_manual.py runs each page's blocks in order, unless one opens with
`# not run: why`, or follows `<!-- PATH -->` or `<!-- run by .ci/run -->`, which say what runs it.
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"(?ms)^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$")


class Block(NamedTuple):
    elsewhere: str
    language: str
    text: str

    @property
    def is_run_here(self):
        return not (
            self.elsewhere or self.language == "json" or self.text.startswith("# not run: ")
        )


def blocks_of(page):
    return [Block(*each) for each in FENCED.findall(page.read_text("utf-8"))]


def prose_of(page):
    return FENCED.sub("", page.read_text("utf-8"))
