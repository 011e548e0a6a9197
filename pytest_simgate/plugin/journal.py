"""journal.jsonl: a hash of each episode as it was written, and the inputs that episodes had."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pytest_simgate.results.run_folder import JOURNAL, RunFolder


def episode_digest(line: bytes, trace: bytes | None) -> str:
    return hashlib.sha256(line + (trace or b"")).hexdigest()[:16]


def episode_line(digest: str, *, called_a_server: bool = False) -> bytes:
    return f'{{"{"served_episode" if called_a_server else "episode"}": "{digest}"}}\n'.encode()


def input_lines(inputs: Iterable[tuple[str, str]]) -> bytes:
    return "".join(json.dumps({"input": n, "was": was}) + "\n" for n, was in inputs).encode()


@dataclass
class Journal:
    episodes: set[str] = field(default_factory=set)
    served_episodes: set[str] = field(default_factory=set)
    inputs: list[tuple[str, str]] = field(default_factory=list)  # twice, if it changed meanwhile

    @classmethod
    def of(cls, folder: RunFolder) -> "Journal":
        """Up to any line that is torn. An episode's line follows those of its inputs."""
        journal = cls()
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            for line in (folder.path / JOURNAL).read_bytes().splitlines():
                journal._take(json.loads(line))
        return journal

    def _take(self, entry: Mapping[str, str]) -> None:
        if "episode" in entry:
            self.episodes.add(entry["episode"])
        elif "served_episode" in entry:
            self.served_episodes.add(entry["served_episode"])
        else:
            self.inputs.append((str(entry["input"]), entry["was"]))
