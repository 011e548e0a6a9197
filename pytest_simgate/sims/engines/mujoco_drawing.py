"""Puts off the drawing that a MuJoCo environment does as it steps.

The environment's own renderer runs twice. The first run paints nothing, and a second scene is kept
beside its own, with every pose, colour and light. The other run, if the frame is ever read, paints
that scene. So the pixels are those of the moment they were asked for, whatever has moved since.

The hooks stay for good, and are idle outside `with LateDrawing`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, wraps
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import mujoco
import numpy as np

from pytest_simgate.rollout import trees
from pytest_simgate.rollout.observation import Array
from pytest_simgate.sims.engines.undrawn import Drawing, Undrawn

# Each has a `render` method that returns a frame, or a frame and its depths.
_RENDERERS = (
    ("mujoco", "Renderer"),
    ("dm_control.mujoco.engine", "Physics"),
    ("gymnasium.envs.mujoco.mujoco_rendering", "MujocoRenderer"),
    ("robosuite.utils.binding_utils", "MjSim"),
)
# These copy each frame with `np.array`, which numpy lets no stand-in put off.
_COPIERS = ("robosuite.utils.observables", "robosuite.environments.base")
_UPLOADS = ("mjr_uploadTexture", "mjr_uploadMesh", "mjr_uploadHField")  # not held by a scene
_CANNOT_WAIT = ("out", "scene_callback")  # keywords that fill the caller's array, or edit the scene
_update_scene, _read_pixels = mujoco.mjv_updateScene, mujoco.mjr_readPixels
_RENDERER_IDS = WeakKeyDictionary[Drawing, int]()


class LateDrawing:
    """Inside `with`, frames are put off. `claim` makes the environment's OpenGL context current."""

    active: "LateDrawing | None" = None
    has_put_off = False

    def __init__(self, claim: Callable[[], None]) -> None:
        self._claim, self._unfinished = claim, WeakSet[Drawing]()
        self.oddities: set[str] = set()  # what would have gone otherwise, had frames been drawn
        self._kept: dict[int, mujoco.MjvScene] = {}  # by the id of the environment's own

    def start_episode(self) -> None:
        """A reset may free the renderer, so frames that someone has kept are drawn now."""
        self.finish()
        self._scratch_scene = cache(lambda make, *arguments, **named: make(*arguments, **named))
        _hook_functions()
        for module, name in _RENDERERS:
            if renderer := getattr(sys.modules.get(module), name, None):
                _hook_renderer(renderer)
        for module in sys.modules.keys() & _COPIERS:
            vars(sys.modules[module])["np"] = _patient_numpy()

    def finish(self) -> None:
        for drawing in list(self._unfinished):
            drawing.finish()

    def __enter__(self) -> None:
        LateDrawing.active = self

    def __exit__(self, *_: object) -> None:
        LateDrawing.active = None
        self._kept.clear()

    def keep_scene(
        self, m: Any, d: Any, opt: Any, pert: Any, cam: Any, catmask: int, scn: Any
    ) -> None:
        """Built again, since MuJoCo's own copy of a scene reads memory that it never set."""
        self._kept[id(scn)] = kept = mujoco.MjvScene(m, maxgeom=scn.ngeom + 1)
        _update_scene(m, d, opt, pert, cam, catmask, kept)

    def put_off(self, renderer: Any, render: Callable[[], Any]) -> Any:
        painted: list[tuple[mujoco.MjvScene | None, Array]] = []

        def note(viewport: Any, scn: mujoco.MjvScene, con: Any) -> None:
            kept = self._kept.get(id(scn))
            # Markers add geoms, and segment ids are looked up in the live scene.
            is_whole = kept and kept.ngeom == scn.ngeom
            can_wait = is_whole and not scn.flags[mujoco.mjtRndFlag.mjRND_SEGMENT]
            painted.append((kept if can_wait else None, scn.flags.copy()))
            if not can_wait:
                _set(stock | {"mjr_readPixels": _read_pixels})
                mujoco.mjr_render(viewport, scn, con)

        def leave_blank(rgb: Any, depth: Any, viewport: Any, con: Any) -> None:
            if depth is not None:
                depth[...] = 0  # since the renderer goes on to divide by it

        with _replaced(mjr_render=note, mjr_readPixels=leave_blank) as stock, self._one_scene():
            answer = render()
        if not painted or painted[0][0] is None:
            return answer
        drawing = Drawing(partial(self._paint, renderer, dict(vars(renderer)), render, *painted[0]))
        self._unfinished.add(drawing)
        _RENDERER_IDS[drawing] = id(renderer)
        self.has_put_off = True
        return trees.mapped(
            answer, lambda path, leaf: drawing.part(leaf, partial(trees.leaf_at, path=path))
        )

    @contextmanager
    def _one_scene(self) -> Iterator[None]:
        """dm_control builds a scene for every frame, which takes twice as long as a step."""
        wrapper: Any = sys.modules.get("dm_control.mujoco.wrapper", SimpleNamespace(MjvScene=None))
        make = wrapper.MjvScene
        wrapper.MjvScene = partial(self._scratch_scene, make)
        try:
            yield
        finally:
            wrapper.MjvScene = make

    def _paint(
        self,
        renderer: Any,
        settings: dict[str, Any],
        render: Callable[[], Any],
        scene: Any,
        flags: Array,
    ) -> Any:
        paint, later_settings = mujoco.mjr_render, dict(vars(renderer))
        scene.flags[:] = flags
        self._claim()
        vars(renderer).update(settings)  # such as the camera, or whether it gives depths
        try:
            with _replaced(
                mjr_render=lambda viewport, scn, con: paint(viewport, scene, con),
                mjr_readPixels=_read_pixels,
            ):
                return render()
        finally:
            vars(renderer).update(later_settings)


@contextmanager
def _replaced(**functions: Callable[..., Any]) -> Iterator[dict[str, Any]]:
    stock = {name: getattr(mujoco, name) for name in functions}
    _set(functions)
    try:
        yield stock
    finally:
        _set(stock)


def _set(functions: dict[str, Any]) -> None:
    for name, function in functions.items():
        # MuJoCo's own Renderer has called the public names, and the private ones.
        for module in (mujoco, mujoco._render if name.startswith("mjr") else mujoco._functions):
            setattr(module, name, function)


@cache
def _hook_renderer(renderer: Any) -> None:
    stock = renderer.render

    @wraps(stock)
    def render(self: Any, *arguments: Any, **keywords: Any) -> Any:
        call = partial(stock, self, *arguments, **keywords)
        if not LateDrawing.active or any(keywords.get(name) is not None for name in _CANNOT_WAIT):
            with _replaced(mjr_readPixels=_read_pixels):
                return call()
        return LateDrawing.active.put_off(self, call)

    def finishing_first(end: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(end)
        def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
            for drawing in [each for each, owner in _RENDERER_IDS.items() if owner == id(self)]:
                drawing.finish()
            return end(self, *arguments, **keywords)

        return method

    renderer.render = render
    for name in ("close", "free"):
        if hasattr(renderer, name):
            setattr(renderer, name, finishing_first(getattr(renderer, name)))


@cache
def _hook_functions() -> None:
    def update_scene(*arguments: Any, **keywords: Any) -> None:
        _update_scene(*arguments, **keywords)
        if LateDrawing.active:
            LateDrawing.active.keep_scene(*arguments, **keywords)

    def upload(stock: Callable[..., None], *arguments: Any, **keywords: Any) -> None:
        if LateDrawing.active:
            LateDrawing.active.finish()
        stock(*arguments, **keywords)

    def read_pixels(*arguments: Any, **keywords: Any) -> None:
        if LateDrawing.active:
            LateDrawing.active.oddities.add("a call of mjr_readPixels on an unpainted buffer")
        _read_pixels(*arguments, **keywords)

    uploads = {name: partial(upload, getattr(mujoco, name)) for name in _UPLOADS}
    _set({"mjv_updateScene": update_scene, "mjr_readPixels": read_pixels, **uploads})


@cache
def _patient_numpy() -> SimpleNamespace:
    def array(value: Any, *arguments: Any, **keywords: Any) -> Any:
        if type(value) is Undrawn and not (arguments or keywords):
            return value.then(np.array)
        return np.array(value, *arguments, **keywords)

    return SimpleNamespace(**(vars(np) | {"array": array}))
