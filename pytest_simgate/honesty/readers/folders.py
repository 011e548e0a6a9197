"""A folder with a video, or a folder of pictures, per episode and camera."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pytest_simgate.honesty.readers.declaration import Declaration, FootageError
from pytest_simgate.honesty.readers.media import Video, read_picture
from pytest_simgate.honesty.readers.recording import (
    RecordedFootage,
    Recording,
    choose_camera,
    find_camera,
)

VIDEOS = (".mp4", ".mov", ".mkv", ".webm", ".m4v", ".avi")
PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")
_NUMBER = re.compile(r"(\d+)(?:\.(\d+))?")
_LAYOUTS = (
    "expected a LeRobot dataset (meta/info.json), or clips named EPISODE, CAMERA/EPISODE or "
    f"EPISODE/CAMERA, each a video ({', '.join(VIDEOS)}) or a folder of pictures"
)


def read_folder(root: Path, wanted: Sequence[str], declared: Declaration) -> RecordedFootage:
    clips, camera = _clips(root), ""
    if {len(name) for name in clips} == {2}:
        levels = [{name[level] for name in clips} for level in (0, 1)]
        # Without a match, the shorter list is the likelier one to be the cameras.
        level = min((0, 1), key=lambda i: (not find_camera(wanted, levels[i]), len(levels[i])))
        camera = choose_camera(wanted, levels[level], root)
        episodes = {name[1 - level]: clips[name] for name in clips if name[level] == camera}
    elif {len(name) for name in clips} == {1}:
        names = _showing(wanted, [name for (name,) in clips])
        episodes = {name: clips[name,] for name in names}
    else:
        examples = {len(name): str(files[0].relative_to(root)) for name, files in clips.items()}
        raise FootageError(
            f"{root} holds {' and '.join(examples.values())}; {_LAYOUTS}. Move out what is no clip"
        )
    if unknown := [each for each in declared.skip_episodes if str(each) not in episodes]:
        raise FootageError(
            f"skip_episodes has {unknown[0]!r}, which is no clip in {root}. Clips are skipped by "
            f"name, such as {next(iter(episodes))!r}"
        )
    kept = {name: files for name, files in episodes.items() if not declared.skips(name)}
    return RecordedFootage(
        root, [_recording(*each, wanted) for each in kept.items()], declared, camera
    )


def _showing(wanted: Sequence[str], names: list[str]) -> list[str]:
    """Of names such as `ep1_wrist` and `ep1_top`, the wanted camera's. All, if none names it."""
    return [name for name in names if find_camera(wanted, [name])] or names


def _clips(root: Path) -> dict[tuple[str, ...], list[Path]]:
    relative = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    visible = [path for path in relative if not any(part[0] == "." for part in path.parts)]
    clips: dict[tuple[str, ...], list[Path]] = {}
    for path in sorted(visible, key=_natural_order):
        if path.suffix.lower() in VIDEOS:
            clips[path.with_suffix("").parts] = [root / path]
        elif path.suffix.lower() in PICTURES:
            clips.setdefault(path.parent.parts, []).append(root / path)
    if not clips:
        kinds = Counter(path.suffix or path.name for path in visible).most_common(5)
        found = ", ".join(f"{count} {kind}" for kind, count in kinds) or "no files"
        raise FootageError(f"{root} holds no footage (found {found}); {_LAYOUTS}")
    return clips


def _natural_order(path: Path) -> list[str]:
    """frame_2 comes before frame_10, and 0.15 before 0.2."""

    def padded(number: re.Match[str]) -> str:
        return number[1].zfill(24) + (number[2] or "").ljust(24, "0")

    return [_NUMBER.sub(padded, part) for part in path.parts]


def _recording(name: str, files: list[Path], wanted: Sequence[str]) -> Recording:
    if files[0].suffix.lower() in VIDEOS:
        video = Video(files[0])
        return Recording(name, len(video.times_s), files, video.read)
    kinds = {_NUMBER.sub("#", file.stem): file for file in files}
    if len(shown := _showing(wanted, list(kinds))) > 1:
        raise FootageError(
            f"{kinds[shown[0]]} and {kinds[shown[1]].name} may be of two cameras: give each camera "
            "a folder of its own, with pictures whose names differ only in their numbers"
        )
    files = [file for file in files if _NUMBER.sub("#", file.stem) == shown[0]]
    return Recording(
        name, len(files), files, lambda indices: [read_picture(files[i], files[i]) for i in indices]
    )
