"""`python -m pytest_simgate.action STEP` runs the step that has that id in action.yml."""

import sys

from pytest_simgate.action import base, caches, comment, gate, install, report
from pytest_simgate.action.job import Job, annotate, set_outputs
from pytest_simgate.errors import SimgateError


def prepare(job: Job) -> None:
    comment.keep(job, report.under_way(job), only_if_there=True)
    gate.pytest_options(job)  # refuses bad ones before the install, which can take minutes
    set_outputs(base=base.fetched(job) or "", run=str(job.new_run_folder()), artifact=job.slug)
    set_outputs(**caches.to_restore(job))


STEPS = {
    "prepare": prepare,
    "install": install.install,
    "gate": gate.decide,
    "report": report.publish,
    "keep": caches.choose_what_to_save,
}


def main(step: str) -> int:
    try:
        STEPS[step](Job.from_environment())
    except (SimgateError, OSError) as error:
        annotate("error", str(error))
        set_outputs(error=str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
