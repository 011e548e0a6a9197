"""Frames by index from a video or from pictures."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from PIL import Image, ImageOps

from pytest_simgate.honesty.readers.declaration import FootageError
from pytest_simgate.rollout.observation import Array


class Video:
    """Indexes a file by its packets' times, which needs no decoding and no steady frame rate."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as container:
            stream = container.streams.video[0]
            packets = [
                (packet.pts, packet.is_keyframe, packet.is_discard)
                for packet in container.demux(stream)
                if packet.pts is not None and not packet.is_corrupt
            ]
            if not packets or len(packets) < stream.frames:
                raise self._damaged(f"it holds {len(packets)} of {stream.frames} frames")
            self._stamps = sorted(stamp for stamp, _, hidden in packets if not hidden)
            self._key_stamps = sorted(stamp for stamp, is_key, _ in packets if is_key)
            self.times_s = (np.array(self._stamps) - self._stamps[0]) * float(stream.time_base or 0)

    def index_at(self, time_s: float) -> int:
        """Of the nearest frame, or the frame count for a time after the last."""
        half_frame_s = self.times_s[-1] / max(len(self.times_s) - 1, 1) / 2
        return int(np.searchsorted(self.times_s, time_s - half_frame_s))

    def read(self, indices: Sequence[int]) -> list[Array]:
        pictures = {}
        with self._opened() as container:
            stream = container.streams.video[0]
            # Left alone, the decoder paints over damage, and the frame would be scored as real.
            stream.codec_context.options = {"err_detect": "explode"}
            frames: Iterator[av.VideoFrame] = iter(())
            reached = None
            for index in sorted(set(indices)):
                stamp = self._stamps[index]
                if reached is None or any(reached < key < stamp for key in self._key_stamps):
                    container.seek(stamp, stream=stream)
                    frames = container.decode(stream)
                frame = next((each for each in frames if (each.pts or 0) >= stamp), None)
                if frame is None or frame.pts != stamp or frame.is_corrupt:
                    raise self._damaged(f"frame {index} does not decode")
                upright = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                pictures[index], reached = np.ascontiguousarray(upright), stamp
        return [pictures[index] for index in indices]

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        try:
            with av.open(str(self.path.absolute())) as container:
                if not container.streams.video:
                    raise self._damaged("it has no video stream")
                yield container
        except av.FFmpegError as error:
            raise self._damaged(str(error.strerror)) from error

    def _damaged(self, cause: str) -> FootageError:
        size = f"{self.path.stat().st_size} bytes" if self.path.exists() else "missing"
        return FootageError(
            f"cannot read the video {self.path} ({size}): {cause}. Copy or download it again"
        )


def read_picture(source: Path | bytes, name: object) -> Array:
    try:
        with Image.open(BytesIO(source) if isinstance(source, bytes) else source) as picture:
            return np.array((ImageOps.exif_transpose(picture) or picture).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise FootageError(f"cannot read the picture {name}: {error}") from error
