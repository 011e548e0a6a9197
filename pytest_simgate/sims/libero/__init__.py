"""LIBERO's suites as tasks. Importing this loads no simulator."""

from collections.abc import Iterable

from pytest_simgate.errors import unknown
from pytest_simgate.sims.task import Task

# Each suite's number of tasks, and the time limit that LeRobot gives it.
_SUITES = {
    "libero_spatial": (10, 280),
    "libero_object": (10, 280),
    "libero_goal": (10, 300),
    "libero_10": (10, 520),
    "libero_90": (90, 400),
}


def libero_tasks(
    suite: str,
    indices: Iterable[int] | None = None,
    *,
    image_px: int = 256,
    max_ticks: int | None = None,
) -> list[Task]:
    """The tasks of a LIBERO suite, in which seeds 0–49 pick the 50 stored starts.

    Any other seed is refused. An episode begins once the objects have settled for ten steps. The
    observation is laid out as in LeRobot's and openpi's LIBERO datasets: `pixels/image` and
    `pixels/image2` (the wrist), both turned by 180°, and eight numbers as `agent_pos`. One action
    is one step, whatever `fps` the dataset gives.

    Args:
        suite: Such as "libero_spatial".
        indices: Which of its tasks, counted from 0. The default is all.
        image_px: The height and width of both cameras.
        max_ticks: In place of the time limit that LeRobot gives the suite.
    """
    if suite not in _SUITES:
        raise unknown("LIBERO suite", suite, _SUITES)
    count, usual_ticks = _SUITES[suite]
    indices = list(range(count) if indices is None else indices)
    for index in (each for each in indices if each not in range(count)):
        raise unknown(f"{suite} task", index, range(count))
    return [
        Task(
            f"{__name__}.environment:LiberoEnv",
            env_kwargs={"suite": suite, "index": index, "image_px": image_px},
            name=f"{suite}_{index}",
            max_ticks=max_ticks or usual_ticks,
        )
        for index in indices
    ]
