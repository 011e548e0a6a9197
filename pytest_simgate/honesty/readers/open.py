"""The way in: `--simgate-reference PATH` becomes episodes."""

from importlib.util import find_spec
from pathlib import Path

from pytest_simgate.git_lfs import is_lfs_pointer
from pytest_simgate.honesty.readers.declaration import FootageError, read_declaration
from pytest_simgate.honesty.readers.recording import RecordedFootage


def open_footage(
    path: Path | str, camera: str, *other_names: str, min_episodes: int = 1
) -> RecordedFootage:
    """One camera's episodes, in recorded order. No frame is decoded until it is asked for."""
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
