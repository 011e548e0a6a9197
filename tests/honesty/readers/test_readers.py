import json
import shutil

import av
import numpy as np
import pytest
from PIL import Image

from pytest_simgate.honesty.readers.open import open_footage
from pytest_simgate.honesty.readers.recording import FootageError

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

KEY = "observation.images.wrist"
EPISODES = [range(0, 7), range(7, 19), range(19, 24)]  # the numbers that their frames show
LIMITS_RAD = np.array([[-2, 2], [0, 1]])
V2 = "chunk-{episode_chunk:03d}/episode_{episode_index:06d}"
V2_BENT = "chunk-{chunk_index:03d}/episode_{episode_index:06d}"
V3 = "chunk-{chunk_index:03d}/file-{file_index:03d}"


def picture(number):
    return np.full((64, 96, 3), (10 * number, 128, 30), np.uint8)


def numbers(frames):
    return [round(frame[..., 0].mean() / 10) for frame in frames]


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_video(path, shown, codec="h264", draw=picture):
    index_first = {"movflags": "faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(made(path)), "w", options=index_first) as container:
        stream = container.add_stream(codec, 30, {"g": "5", "crf": "10"}, width=96, height=64)
        for number in shown:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(draw(number), format="rgb24")))
        container.mux(stream.encode())


def write_dataset(root, layout=V2, files=((0,), (1,), (2,)), codec="h264", version="v2.1"):
    rows = []
    for file, episodes in enumerate(files):
        stem = layout.format(episode_chunk=0, chunk_index=0, episode_index=file, file_index=file)
        shown = [(episode, number) for episode in episodes for number in EPISODES[episode]]
        columns = {
            "episode_index": [episode for episode, _ in shown],
            "observation.state": [[number, 50.0] for _, number in shown],
            "action": [[number + 1, 50.0] for _, number in shown],
        }
        if codec:
            write_video(root / f"videos/{KEY}/{stem}.mp4", [number for _, number in shown], codec)
        else:
            columns[KEY] = []
            for _, number in shown:
                Image.fromarray(picture(number)).save(made(root / "frame.png"))
                columns[KEY].append({"bytes": (root / "frame.png").read_bytes(), "path": "x.png"})
        pq.write_table(pa.table(columns), made(root / f"data/{stem}.parquet"))
        for episode in episodes:
            rows.append(
                {"episode_index": episode, "length": len(EPISODES[episode]), "tasks": ["go"]}
            )
            if layout == V3:
                rows[-1] |= {f"{part}/file_index": file for part in ("data", f"videos/{KEY}")}
                rows[-1][f"videos/{KEY}/from_timestamp"] = (EPISODES[episode][0] - shown[0][1]) / 30
    if layout == V3:
        listing = made(root / "meta/episodes/chunk-000/file-000.parquet")
        pq.write_table(pa.Table.from_pylist(rows), listing)
    else:
        made(root / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, rows)))
    info = {
        "codebase_version": version,
        "fps": 30,
        "data_path": f"data/{layout}.parquet",
        "video_path": f"videos/{{video_key}}/{layout}.mp4",
        "features": {KEY: {"dtype": "video" if codec else "image"}},
    }
    (root / "meta/info.json").write_text(json.dumps(info))
    return root


def declare(root, **declared):
    (root / "simgate.json").write_text(json.dumps(declared))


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


@pytest.mark.parametrize(
    ("units", "message"), [(None, "does not state"), ("radians", "outside the joint limits")]
)
def test_units_are_declared_not_guessed(tmp_path, units, message):
    declare(write_dataset(tmp_path), units=units)
    footage = open_footage(tmp_path, "wrist")
    with pytest.raises(FootageError, match=f"from 0 to 50.*{message}"):
        footage.in_radians(footage.episodes[0].states, LIMITS_RAD)


def test_replays_pair_rendered_frames_with_the_recorded_actions(tmp_path):
    from pytest_simgate.honesty.readers.replays import write_replays

    declare(write_dataset(tmp_path / "real"), units="lerobot")
    real = open_footage(tmp_path / "real", "wrist")

    def render(joints_rad):
        return {"top": picture(round(joints_rad[0] * 50))}

    write_replays(real, real.episodes, tmp_path / "sim", render, LIMITS_RAD)
    replays = open_footage(tmp_path / "sim", "top")
    assert_frames_are_right(replays)
    assert (replays.units, replays.episodes[2].task) == ("lerobot", "go")
    np.testing.assert_array_equal(replays.episodes[2].actions, real.episodes[2].actions)
    with pytest.raises(FootageError, match="not empty"):
        write_replays(real, real.episodes, tmp_path / "real", render, LIMITS_RAD)
