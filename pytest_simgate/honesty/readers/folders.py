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

VIDEOS = (".mp4", ".mov", ".mkv", ".webm")
PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")
_LAYOUTS = (
    "expected a LeRobot dataset (meta/info.json), or clips named EPISODE, CAMERA/EPISODE or "
    f"EPISODE/CAMERA, each a video ({', '.join(VIDEOS)}) or a folder of pictures"
)


def read_folder(root: Path, wanted: Sequence[str], declared: Declaration) -> RecordedFootage:
    clips, camera = _clips(root), ""
    if {len(name) for name in clips} == {2}:
        names = [{name[level] for name in clips} for level in (0, 1)]
        # Without a match, the shorter list is the likelier one to be the cameras.
        level = min((0, 1), key=lambda i: (not find_camera(wanted, names[i]), len(names[i])))
        camera = choose_camera(wanted, names[level], root)
        episodes = {name[1 - level]: clips[name] for name in clips if name[level] == camera}
    elif {len(name) for name in clips} == {1}:
        episodes = {name[0]: clips[name] for name in clips}
    else:
        examples = {len(name): str(files[0].relative_to(root)) for name, files in clips.items()}
        raise FootageError(f"{root} holds {' and '.join(examples.values())}; {_LAYOUTS}")
    kept = [_recording(name, files) for name, files in episodes.items() if not declared.skips(name)]
    return RecordedFootage(root, kept, declared, camera)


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
    """frame_2 comes before frame_10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(24), part) for part in path.parts]


def _recording(name: str, files: list[Path]) -> Recording:
    if files[0].suffix.lower() in VIDEOS:
        video = Video(files[0])
        return Recording(name, len(video.times_s), files, video.read)
    return Recording(
        name, len(files), files, lambda indices: [read_picture(files[i], files[i]) for i in indices]
    )
