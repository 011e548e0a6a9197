"""vla-eval's results: `tasks[].episodes[]`, one object for each benchmark."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pytest_simgate.compare import headers
from pytest_simgate.compare.sheet import ResultsError, Sheet, by_field, identity

FILES = "*_aggregate.json"


def is_vla_eval(document: Any) -> bool:
    tasks = document.get("tasks") if isinstance(document, dict) else None
    return (
        isinstance(tasks, list)
        and bool(tasks)
        and all(isinstance(task, dict) and isinstance(task.get("episodes"), list) for task in tasks)
    )


def read_vla_eval(source: str, benchmarks: list[dict[str, Any]]) -> Sheet:
    try:
        records = [record for each in benchmarks for record in _episodes(source, each)]
    except (AttributeError, KeyError, TypeError) as error:
        raise ResultsError(f"{source}: tasks is not as vla-eval writes it ({error!r})") from None
    places = [f"{each.get('episode_id', '?')} of {each['task']}" for each in records]
    sheet = Sheet.from_fields(source, by_field(records), places, "episode")
    return replace(sheet, episode_key=sheet.first_of(["episode_id"]), marks_errors=True)


def _episodes(source: str, benchmark: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if benchmark.get("partial"):
        raise ResultsError(
            f"{source} is marked partial: vla-eval did not finish {benchmark.get('benchmark')}. "
            "Run the rest and export it again"
        )
    shared = {**identity(benchmark), headers.RUN_SEED: benchmark.get("seed")}
    for task in benchmark["tasks"]:
        name = task["task"]
        if not task["episodes"]:
            raise ResultsError(f"{source} has no episodes of {name}: run that task again")
        # RoboTwin lists a task once for each start, and every entry counts its episodes from 0.
        has_entries = len({episode.get("task_idx") for episode in task["episodes"]}) > 1
        for episode in task["episodes"]:
            record = {**episode, **shared, "task": name}
            # In throughput mode `episode_idx` wraps around the stored starts.
            record["start_id"] = record.get("episode_idx")
            if has_entries:
                entry = record["task_idx"]
                record["episode_id"] = f"{entry}/{record['episode_id']}"
                record["start_id"] = record.get("seed", f"{entry}/{record['episode_idx']}")
            yield record
