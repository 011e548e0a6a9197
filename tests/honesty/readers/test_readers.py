import json
import shutil

import numpy as np
import pytest
from PIL import Image

from pytest_simgate.honesty.readers.open import open_footage
from pytest_simgate.honesty.readers.recording import FootageError
from tests.honesty.datasets import (
    EPISODES,
    KEY,
    LIMITS_RAD,
    V2_BENT,
    V3,
    declare,
    made,
    numbers,
    pa,
    picture,
    pq,
    write_dataset,
    write_video,
)


def assert_frames_are_right(footage):
    assert [episode.length for episode in footage.episodes] == [7, 12, 5]
    for episode, shown in zip(footage.episodes, EPISODES, strict=True):
        assert numbers(episode.frames(range(episode.length))) == list(shown)
        scattered = [episode.length - 1, 0, 3, 3]
        assert numbers(episode.frames(scattered)) == [shown[index] for index in scattered]
        with pytest.raises(IndexError):
            episode.frames([episode.length])
    np.testing.assert_allclose(footage.episodes[0].frames([0])[0], picture(0), atol=4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"codec": "libsvtav1"},
        {"layout": V2_BENT},
        {"layout": V3, "version": "v3.0", "files": [(0, 1), (2,)]},
        {"layout": V3, "version": "v3.0", "files": [(0, 1, 2)], "codec": "libsvtav1"},
        {"layout": V3, "version": "3.0"},
        {"layout": V3, "version": "v3.0", "files": [(0, 1, 2)], "codec": None},
    ],
    ids=["v2", "v2 av1", "v2 chunk_index", "v3", "v3 av1", "v3 file per episode", "v3 pictures"],
)
def test_lerobot_frames_line_up_with_their_states(tmp_path, options):
    footage = open_footage(write_dataset(tmp_path, **options), "wrist")
    assert_frames_are_right(footage)
    assert footage.episodes[1].states[:, 0].tolist() == list(EPISODES[1])
    assert footage.episodes[1].actions[0].tolist() == [8, 50]


@pytest.mark.parametrize("clip", ["ep{}", "wrist/ep{}", "ep{}/wrist"])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".png"])
def test_folders_are_read_in_natural_order(tmp_path, clip, suffix):
    for name, shown in zip((1, 2, 10), EPISODES, strict=True):
        for path in {clip, clip.replace("wrist", "top")}:
            path, shows = tmp_path / path.format(name), [0] if "top" in path else shown
            if suffix == ".png":
                for number in shows:
                    Image.fromarray(picture(number)).save(made(path / f"{number}.png"))
            else:
                write_video(path.with_suffix(suffix), shows)
    (tmp_path / "._ep1.mp4").write_text("macOS leaves these")
    assert_frames_are_right(open_footage(tmp_path, "wrist"))
    if "wrist" in clip:
        with pytest.raises(FootageError, match="found: top, wrist"):
            open_footage(tmp_path, "side")


def test_the_key_follows_content_not_place(tmp_path):
    original = write_dataset(tmp_path / "a")
    copy = shutil.copytree(original, tmp_path / "b")
    assert open_footage(copy, "wrist").key == open_footage(original, "wrist").key
    write_video(next(copy.rglob("*0.mp4")), range(1, 8))
    assert open_footage(copy, "wrist").key != open_footage(original, "wrist").key


def test_errors_say_what_was_found(tmp_path):
    with pytest.raises(FootageError, match="found no files"):
        open_footage(tmp_path, "wrist")
    write_dataset(tmp_path)
    with pytest.raises(FootageError, match=r"has 3 episodes.*at least 10"):
        open_footage(tmp_path, "wrist", min_episodes=10)
    with pytest.raises(FootageError, match=f"no camera 'hand'; found: {KEY}"):
        open_footage(tmp_path, "hand")
    declare(tmp_path, cameras={"hand": "wrist"})
    assert len(open_footage(tmp_path, "hand").episodes) == 3
    write_video(next(tmp_path.rglob("*1.mp4")), range(9))
    with pytest.raises(FootageError, match=r"episode 1 needs 12 frames.*has 9"):
        open_footage(tmp_path, "wrist")
    declare(tmp_path, unit="degrees")
    with pytest.raises(FootageError, match="may hold"):
        open_footage(tmp_path, "wrist")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"version https://git-lfs.github.com/spec/v1",
        lambda content: content[: len(content) // 2],
        lambda content: content[:9000] + bytes(9000) + content[18000:],
    ],
    ids=["empty", "pointer", "cut short", "hole"],
)
def test_a_damaged_video_is_named(tmp_path, damage):
    path = tmp_path / "ep0.mp4"
    noise = np.random.default_rng(0).integers(256, size=(10, 64, 96, 3), dtype=np.uint8)
    write_video(path, range(10), draw=noise.__getitem__)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FootageError, match=r"ep0\.mp4 \(\d+ bytes\)"):
        (episode,) = open_footage(tmp_path, "wrist").episodes
        episode.frames(range(episode.length))


def edit_listing(root, edit):
    path = root / "meta/episodes/chunk-000/file-000.parquet"
    pq.write_table(edit(pq.read_table(path)), path)


def without(*parts):
    return lambda table: table.select(
        [name for name in table.column_names if not any(part in name for part in parts)]
    )


def renamed(table, names):
    """pyarrow 15 takes only a list."""
    return table.rename_columns([names.get(name, name) for name in table.column_names])


def num_frames(table):
    return renamed(table, {"length": "num_frames"})


def column_twice(table):
    return table.append_column("data/file_index", table["data/file_index"])


@pytest.mark.parametrize("files", [[(0, 1), (2,)], [(0,), (1,), (2,)]], ids=["pooled", "apart"])
@pytest.mark.parametrize(
    "edit",
    [
        num_frames,
        column_twice,
        without("length"),
        without("from_timestamp"),
        without("videos/"),
        lambda table: table[:0],
    ],
    ids=["num_frames", "column twice", "no length", "no start", "no video file", "no episodes"],
)
def test_what_the_episode_list_lacks_is_taken_from_the_data(tmp_path, edit, files):
    edit_listing(write_dataset(tmp_path, V3, files), edit)
    footage = open_footage(tmp_path, "wrist")
    assert_frames_are_right(footage)
    assert footage.episodes[2].states[:, 0].tolist() == list(EPISODES[2])


@pytest.mark.parametrize(
    ("options", "lost"),
    [
        ({}, ["meta/episodes.jsonl"]),
        ({}, ["data", "meta/episodes.jsonl"]),
        ({"layout": V3, "files": [(0, 1), (2,)]}, ["data"]),
        ({"layout": V3, "files": [(0, 1, 2)], "codec": None}, ["meta/episodes"]),
    ],
    ids=["v2", "v2 videos alone", "v3 without data", "v3 pictures"],
)
def test_what_the_info_lacks_is_taken_from_the_files(tmp_path, options, lost):
    write_dataset(tmp_path / "kept", **options)
    names = shutil.ignore_patterns(*(each.rpartition("/")[2] for each in lost))
    root = shutil.copytree(tmp_path / "kept", tmp_path / "bare", ignore=names)
    (root / "meta/info.json").write_text("{}")
    footage = open_footage(root, "wrist")
    assert_frames_are_right(footage)
    assert (footage.episodes[0].states is None) == ("data" in lost)
    assert footage.fps == (None if "codec" in options else 30)


def test_starts_are_not_guessed_where_the_frames_do_not_add_up(tmp_path):
    edit_listing(write_dataset(tmp_path, V3, [(0, 1, 2)]), without("from_timestamp"))
    write_video(next(tmp_path.rglob("*.mp4")), range(25))
    with pytest.raises(FootageError, match="24 frames do not add up to the 25"):
        open_footage(tmp_path, "wrist")


def test_a_listed_length_that_the_data_contradict_is_refused(tmp_path):
    def stale(table):
        return without("length")(table).append_column("num_frames", [[7, 11, 5]])

    edit_listing(write_dataset(tmp_path, V3), stale)
    with pytest.raises(FootageError, match=r"episode 1 lists 11 frames.*has 12"):
        open_footage(tmp_path, "wrist")


def test_openpi_s_columns_and_a_task_by_its_index(tmp_path):
    edit_listing(write_dataset(tmp_path, V3, [(0, 1, 2)]), without("tasks"))
    path = next(tmp_path.glob("data/*/*"))
    table = renamed(pq.read_table(path), {"observation.state": "state", "action": "actions"})
    pq.write_table(table.append_column("task_index", [[1] * 24]), path)
    tasks = pa.table({"task_index": [0, 1], "__index_level_0__": ["wait", "go"]})
    pq.write_table(tasks, tmp_path / "meta/tasks.parquet")
    episode = open_footage(tmp_path, "wrist").episodes[1]
    assert (episode.states[0, 0], episode.actions[0, 0], episode.task) == (7, 8, "go")


def test_the_advice_for_missing_files_can_be_pasted(tmp_path):
    write_dataset(tmp_path)
    next(tmp_path.rglob("*0.mp4")).unlink()
    next(tmp_path.rglob("*2.parquet")).unlink()
    with pytest.raises(FootageError, match="2 of 3 episodes have a file missing") as caught:
        open_footage(tmp_path, "wrist")
    advice = str(caught.value).partition("write ")[2].partition(" in ")[0]
    declare(tmp_path, **json.loads(f"{{{advice}}}"))
    (episode,) = open_footage(tmp_path, "wrist").episodes
    assert numbers(episode.frames([0])) == [7]


def test_a_git_lfs_pointer_is_named_as_such(tmp_path):
    pointer = next(write_dataset(tmp_path).rglob("*1.parquet"))
    pointer.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n")
    with pytest.raises(FootageError, match=r"1\.parquet is a Git LFS pointer.*git lfs pull"):
        open_footage(tmp_path, "wrist")


@pytest.mark.parametrize(
    ("cameras", "declared", "chosen"),
    [
        (["cam_wrist", "top"], {}, "cam_wrist"),
        (["wrist", "wrist_depth"], {}, "wrist"),
        (["wrist", "hand_camera"], {}, "hand_camera"),
        (["wrist", "eye"], {"hand_camera": "eye"}, "eye"),
        (["hand_camera", "eye"], {"wrist": "eye"}, "eye"),
        (["left_wrist", "right_wrist"], {}, None),
    ],
)
def test_a_camera_is_chosen_only_where_its_name_leaves_no_doubt(
    tmp_path, cameras, declared, chosen
):
    for camera in cameras:
        for episode in "abc":
            Image.fromarray(picture(1)).save(made(tmp_path / camera / episode / "0.png"))
    declare(tmp_path, cameras=declared, skip_episodes=["b"])
    if chosen:
        footage = open_footage(tmp_path, "hand_camera", "wrist")
        assert (footage.camera, len(footage.episodes)) == (chosen, 2)
    else:
        with pytest.raises(FootageError, match="found: left_wrist, right_wrist"):
            open_footage(tmp_path, "hand_camera", "wrist")


def test_replays_pair_rendered_frames_with_the_recorded_actions(tmp_path):
    from pytest_simgate.honesty.readers.replays import write_replays

    declare(write_dataset(tmp_path / "real"), units="lerobot", scales={"joint_0": -1})
    real = open_footage(tmp_path / "real", "wrist")

    def render(joints_rad):
        return {"top": picture(round(joints_rad[0] * -50))}

    write_replays(real, real.episodes, tmp_path / "sim", render, LIMITS_RAD)
    replays = open_footage(tmp_path / "sim", "top")
    assert_frames_are_right(replays)
    assert (replays.declared, replays.episodes[2].task) == (real.declared, "go")
    np.testing.assert_array_equal(replays.episodes[2].actions, real.episodes[2].actions)
    with pytest.raises(FootageError, match="not empty"):
        write_replays(real, real.episodes, tmp_path / "real", render, LIMITS_RAD)


def write_pictures(root, named):
    for name, number in named.items():
        Image.fromarray(picture(number)).save(made(root / f"{name}.png"))


@pytest.mark.parametrize(
    "named",
    [
        {"ep/0.05": 1, "ep/0.1": 2, "ep/0.15": 3},
        {"ep/wrist_0": 1, "ep/top_0": 9, "ep/wrist_1": 2, "ep/wrist_2": 3},
        {"ep/wrist_rgb/0": 1, "ep/wrist_rgb/1": 2, "ep/wrist_rgb/2": 3, "ep/wrist_depth/0": 9},
    ],
)
def test_a_clip_is_the_wanted_cameras_pictures_in_order_of_time(tmp_path, named):
    write_pictures(tmp_path, named)
    (episode,) = open_footage(tmp_path, "wrist").episodes
    assert numbers(episode.frames(range(episode.length))) == [1, 2, 3]


def test_another_cameras_videos_in_the_same_folder_are_no_episodes(tmp_path):
    for name in ("ep0_top", "ep0_wrist", "ep1_top", "ep1_wrist"):
        write_video(tmp_path / f"{name}.mp4", [1, 2])
    names = [each.name for each in open_footage(tmp_path, "wrist").episodes]
    assert names == ["ep0_wrist", "ep1_wrist"]


def test_what_could_be_misread_in_a_folder_is_refused(tmp_path):
    write_pictures(tmp_path, {"ep1/0_rgb": 1, "ep1/0_depth": 2})
    with pytest.raises(FootageError, match="may be of two cameras"):
        open_footage(tmp_path, "wrist")
    declare(tmp_path, skip_episodes=[1])
    with pytest.raises(FootageError, match="skipped by name, such as 'ep1'"):
        open_footage(tmp_path, "wrist")
