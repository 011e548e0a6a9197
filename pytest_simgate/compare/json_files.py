"""JSON, JSON Lines, and LeRobot's eval_info.json of each generation."""

import json
from typing import Any

from pytest_simgate.compare.sheet import ResultsError, Sheet, by_field, identity, listed
from pytest_simgate.compare.vla_eval import is_vla_eval, read_vla_eval

LEROBOT_LISTS = {"successes": "success", "sum_rewards": "sum_reward", "max_rewards": "max_reward"}


def read_json(source: str, text: str) -> Sheet:
    try:
        document = json.loads(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _read_lines(source, text)
        raise _invalid(source, error.lineno, error) from None
    benchmarks = document if isinstance(document, list) else [document]
    if benchmarks and all(map(is_vla_eval, benchmarks)):
        return read_vla_eval(source, benchmarks)
    records = _records(source, document)
    return _sheet(source, records, list(range(1, len(records) + 1)), "episode")


def _read_lines(source: str, text: str) -> Sheet:
    records, places = [], []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                records.append(json.loads(line))
            except json.JSONDecodeError as error:
                raise _invalid(source, number, error) from None
            places.append(number)
    return _sheet(source, records, places, "line")


def _sheet(source: str, records: list[Any], places: list[int], kind: str) -> Sheet:
    for place, record in zip(places, records, strict=True):
        if not isinstance(record, dict):
            raise ResultsError(
                f'{source}, {kind} {place}: expected an object such as {{"success": true}}'
            )
    return Sheet.from_fields(source, by_field(records), places, kind)


def _records(source: str, document: Any) -> list[Any]:
    """The episodes, each with the task or policy that the objects around it name."""
    if isinstance(document, list):
        if not any(map(_is_group, document)):
            return document
        if not all(_is_group(group) and identity(group) for group in document):
            raise ResultsError(
                f"{source} holds several lists of episodes: give each a task or a policy field"
            )
        return [record for group in document for record in _records(source, group)]
    if not isinstance(document, dict):
        return [document]
    around, records = identity(document), _listed_in(source, document)
    return [around | each if around and type(each) is dict else each for each in records]


def _is_group(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("episodes"), list)


def _listed_in(source: str, document: dict[str, Any]) -> list[Any]:
    if "per_task" in document and "per_episode" not in document:
        return _lerobot_tasks(source, document["per_task"])
    if len(document) == 1 and isinstance(inner := next(iter(document.values())), dict):
        return (
            _listed_in(source, inner)
            if "per_task" in inner or "per_episode" in inner
            else [document]
        )
    lists = {name: value for name, value in document.items() if isinstance(value, list) and value}
    nested = [name for name, value in lists.items() if isinstance(value[0], dict)]
    if "per_episode" in nested or len(nested) == 1:
        return _records(source, lists["per_episode" if "per_episode" in nested else nested[0]])
    if nested:
        raise ResultsError(f"{source} holds several lists ({listed(nested)}): save one to a file")
    return _rows(source, lists) if lists else [document]


def _rows(source: str, columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    if len({len(cells) for cells in columns.values()}) > 1:
        lengths = listed(f"{name} {len(cells)}" for name, cells in columns.items())
        raise ResultsError(f"{source}: expected one value per episode in each list; got {lengths}")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _lerobot_tasks(source: str, tasks: Any) -> list[dict[str, Any]]:
    """0.4 to 0.7.0 keep a list per metric and no seeds; 0.7.1 adds `per_episode`, with seeds."""
    records = []
    try:
        # Parallel evaluation lists tasks as they finish, which would scramble pairing by position.
        for task in sorted(tasks, key=lambda task: (task.get("task_group"), task.get("task_id"))):
            metrics = task["metrics"]
            columns = {new: metrics[old] for old, new in LEROBOT_LISTS.items() if old in metrics}
            names = {name: task.get(name) for name in ("task_group", "task_id")}
            # A task without episodes keeps a row, so that it is reported and not lost.
            episodes = metrics.get("per_episode") or _rows(source, columns) or [{}]
            for index, episode in enumerate(episodes):
                records.append({**names, "episode_ix": index, **episode})
    except (AttributeError, KeyError, TypeError) as error:
        raise ResultsError(f"{source}: per_task is not as LeRobot writes it ({error!r})") from None
    return records


def _invalid(source: str, line: int, error: json.JSONDecodeError) -> ResultsError:
    return ResultsError(f"{source}, line {line}: not valid JSON: {error.msg}")
