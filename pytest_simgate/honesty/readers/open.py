"""The way in: `--simgate-reference PATH` becomes episodes."""

from importlib.util import find_spec
from pathlib import Path

from pytest_simgate.git_lfs import is_lfs_pointer
from pytest_simgate.honesty.readers.declaration import FootageError, read_declaration
from pytest_simgate.honesty.readers.recording import RecordedFootage


def open_footage(
    path: Path | str, camera: str, *other_names: str, min_episodes: int = 1
) -> RecordedFootage:
    """One camera's episodes, in recorded order. No frame is decoded until it is asked for.

    The result has `episodes`, each with `length` and `frames(ticks)` in uint8 RGB, and `key`, a
    hash of the content.

    A LeRobot dataset (v2.1 or v3, with AV1 or H.264 video or embedded pictures) is found by the
    templates in `meta/info.json`, whatever its version string says. What the metadata lack is taken
    from the files, and without `data/` the videos are read alone.

    Other folders hold videos (`.mp4`, `.m4v`, `.mov`, `.mkv`, `.avi`, `.webm`) or pictures (PNG,
    JPEG, WebP, BMP) in natural order, so `2.png` comes before `10.png`, and `0.15.png` before
    `0.2.png`. Where some names hold the camera's, as in `ep1_wrist.mp4` beside `ep1_top.mp4`, only
    those are read. Hidden files are ignored.

    Args:
        path: The folder.
        camera, other_names: The camera's name, or else the only one with that in its name, such as
            `cam_wrist`, depth cameras aside.
        min_episodes: Fewer are an error.

    Raises:
        FootageError: Here or in a run, with the file and the remedy, for missing, truncated or
            corrupt files; a Git LFS pointer; a length that the data or the video contradict;
            pictures of one clip whose names differ in more than their numbers; an episode that is
            frozen, a copy of another, or black for over 15 frames (a shorter gap is stepped over);
            a joint over 0.6 rad outside its limits; or values that cannot be in the declared units.
    """
    if not find_spec("pyarrow"):
        raise FootageError("reading footage needs: pip install 'pytest-simgate[footage]'")
    from pytest_simgate.honesty.readers.folders import read_folder
    from pytest_simgate.honesty.readers.lerobot import read_lerobot

    root = Path(path).expanduser()
    if not root.is_dir():
        raise FootageError(
            f"{root} is not a folder; give a LeRobot dataset or a folder of episodes"
        )
    declared, names = read_declaration(root), list(dict.fromkeys([camera, *other_names]))
    wanted = [declared.cameras[name] for name in names if name in declared.cameras] or names
    read = read_lerobot if (root / "meta" / "info.json").exists() else read_folder
    try:
        footage = read(root, wanted, declared)
    except FootageError as error:
        if pointer := next(filter(is_lfs_pointer, root.rglob("*")), None):
            raise FootageError(
                f"{error}. {pointer} is a Git LFS pointer: get the real files with `git lfs pull`"
            ) from error
        raise
    if len(footage.episodes) < min_episodes:
        raise FootageError(
            f"{root} has {len(footage.episodes)} episodes of {footage.camera or camera}; "
            f"record at least {min_episodes}, since footage is split by episode"
        )
    return footage
