"""Small LeRobot datasets, whose frames show their own numbers."""

import json

import av
import numpy as np
import pytest
from PIL import Image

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
        stream.bit_rate = 0  # av 14 sets one, which the AV1 encoder refuses beside crf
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
