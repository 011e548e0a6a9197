"""Is the plumbing of the twin's eight tasks sound, and what does an episode cost?"""

from pathlib import Path

import pytest_simgate as simgate
from fixtures.so101_tasks.squint import squint_subjects
from fixtures.so101_tasks.subjects import TWIN_SUBJECTS

squint = simgate.options().other_options.get("--simgate-squint")

preflight = simgate.preflight(
    TWIN_SUBJECTS,
    name="twin_preflight",
    alias="twin",
    instead=squint and squint_subjects(Path(squint[0]).resolve()),
)
