"""The one adapter: an environment behind the Simulator protocol, through its `reset` and `step`."""

import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from pytest_simgate.errors import DesignError, SetupError, SimgateError
from pytest_simgate.rollout import trees
from pytest_simgate.rollout.monitor.kinematics import Arm
from pytest_simgate.rollout.observation import Array, Frames, Observation, settle_frames
from pytest_simgate.sims.engines import engine_of
from pytest_simgate.sims.engines.base import LATE_DRAWING, LateFramesInDoubt, Start
from pytest_simgate.sims.gymnasium.places import OwnObservation, Place, is_picture
from pytest_simgate.sims.stress import Applied, Stress, World
from pytest_simgate.sims.success import as_success

SUCCESS_KEYS = ("success", "is_success")
MOST_DOUBTS = 3
# A renderer that the collector frees deletes the objects of whichever OpenGL context is current,
# and another environment's frames then turn black.
_NEVER_FREED: list[Any] = []


class GymSimulator:
    """Frames are the observation's colour pictures, and a policy's facts are the step's `info`.

    After a step it has that step's `reward`, `terminated`, `truncated`, `info` and `success`.
    ManiSkill, robosuite and Meta-World are made to depend on the seed alone. `simgate.Task` checks
    that any other environment does.
    """

    def __init__(self, env: Any, start: Start | None = None) -> None:
        if isinstance(env, gym.vector.VectorEnv):
            raise SetupError("a case is one episode: give one environment, not a vector of them")
        self.env, self.engine, self._start = env, engine_of(env), start
        if not self.engine.can_be_freed:
            _NEVER_FREED.append(env)
        # An action is an array, so a dict or tuple of them is laid end to end.
        self._space = self.action_space = self.engine.action_space
        if self._space.shape is None:
            self.action_space = gym.spaces.flatten_space(self._space)
        self._action_limits = _limits(self.action_space)
        self._size = int(np.prod(self.action_space.shape))
        self.stress = Stress()  # takes effect at the next reset, after `prepare_stress`
        self._world: World | None = None
        self._unexplained = Counter[str]()
        self._places: dict[str, Place] | None = None
        self.max_ticks = self.engine.horizon()
        if control_hz := self.engine.control_hz():
            self.control_hz = control_hz

    def reset(self, seed: int) -> None:
        settle_frames()
        self._observed: Any = None  # or its frames would count as kept
        self._seed, self._actions = seed, list[Array]()
        if self._world:
            self._world.before_reset()
        try:
            self._observed, self._info = self.engine.reset(seed, self._start)
        except LateFramesInDoubt as doubt:
            return self._redo_drawing_at_once(doubt)
        if self._world:
            self._world.after_reset(self.stress)
        self.reward, self._return, self.terminated, self.truncated = 0.0, 0.0, False, False
        if self._places is None:
            self._places = self.engine.places(self._observed)
            self._number_paths = [
                path for path, value in self._leaves(self._observed) if not is_picture(value.shape)
            ]

    def step(self, action: Array) -> bool:
        settle_frames()
        try:
            transition = self.engine.step(self._shaped(action))
        except LateFramesInDoubt as doubt:
            self._redo_drawing_at_once(doubt, action)
            return self.terminated or self.truncated
        self._actions.append(np.array(action))
        self._observed, reward, terminated, truncated, self._info = transition
        self.reward = float(reward if isinstance(reward, float) else trees.as_array(reward).item())
        self._return += self.reward
        self.terminated, self.truncated = bool(terminated), bool(truncated)
        if self._world:
            self._world.watch_contacts()
        return self.terminated or self.truncated

    def _redo_drawing_at_once(self, doubt: LateFramesInDoubt, *action: Array) -> None:
        """Play the episode again by the stock path, up to and with the step that is in doubt."""
        earlier, engine = self._actions, self.engine
        engine.shortcuts.remove(LATE_DRAWING)
        try:
            GymSimulator.reset(self, self._seed)
            for each in earlier:
                GymSimulator.step(self, each)
            before = doubt.state_before
            if before is not None and not np.array_equal(self.state(), before):
                raise SimgateError(
                    f"late frames may have caused {min(doubt.oddities)}, and the episode cannot be "
                    "played again to tell: move the environment only in its `reset` and `step`"
                )
            for each in action:
                GymSimulator.step(self, each)
        finally:
            # An import or a cache raises once or twice and then no more, so is given that chance.
            self._unexplained.update(doubt.oddities - engine.stock_oddities)
            if blamed := [
                each for each, count in self._unexplained.items() if count >= MOST_DOUBTS
            ]:
                warnings.warn(
                    f"simgate: {LATE_DRAWING} causes {min(blamed)}, so the stock path runs",
                    stacklevel=1,
                )
            else:
                engine.shortcuts.add(LATE_DRAWING)

    def _shaped(self, action: Array) -> Any:
        """A copy. Floats keep the policy's precision, as they would in a plain loop."""
        shaped, space = np.array(action), self.action_space
        is_whole = space.dtype.kind in "iu"
        if shaped.size != self._size or not np.isfinite(shaped).all():
            raise DesignError(
                f"this task takes actions of {self._size} finite numbers, "
                f"but the policy gave {action}"
            )
        if is_whole and (shaped % 1).any():
            raise DesignError(f"this task takes whole numbers as actions, not {action}")
        if is_whole or shaped.dtype.kind != "f":
            shaped = shaped.astype(space.dtype)
        shaped = shaped.reshape(space.shape)[()]
        return shaped if space is self._space else gym.spaces.unflatten(self._space, shaped)

    @property
    def info(self) -> dict[str, Array]:
        """The numbers in the last `info`, by path, without any batch axis."""
        return {"/".join(map(str, path)): value for path, value in self._leaves(self._info)}

    @property
    def success(self) -> bool | None:
        """None where the environment does not say."""
        keys = (key for key in SUCCESS_KEYS if key in self._info)
        return next((as_success(self._info[key], f"info[{key!r}]") for key in keys), None)

    def observe(self) -> Observation:
        assert self._places is not None, "reset first"
        engine, observed = self.engine, self._observed
        joints_rad = engine.joints_rad(observed)
        joints_stand_for_all = joints_rad is not None and engine.observes_joints and self._places
        joints_rad = np.empty(0) if joints_rad is None else joints_rad
        images = Frames({name: partial(at.frame, observed) for name, at in self._places.items()})
        masks = {
            name: partial(self._arm_mask, name, at, observed)
            for name, at in self._places.items()
            if engine.can_mask(name)
        }
        facts: dict[str, Any] = {**self.info, **self._action_facts(joints_rad)}
        number_paths = () if joints_stand_for_all else self._number_paths
        source = OwnObservation(lambda: observed, self._places, joints_rad, number_paths)
        task = getattr(engine.core, "instruction", "") or getattr(
            engine.core, "task_description", ""
        )
        return Observation(joints_rad, images, Frames(masks), facts, task, source)

    def _arm_mask(self, camera: str, place: Place, observed: Any) -> Array:
        return self.engine.arm_mask(camera, place.frame(observed))

    def _action_facts(self, joints_rad: Array) -> dict[str, Array]:
        facts = {} if self._action_limits is None else {"action_limits": self._action_limits}
        if (hold := self.engine.hold_action(joints_rad)) is not None:
            facts["hold_action"] = hold
            if hasattr(self.engine.core, "joint_limits_rad") and len(hold) == len(joints_rad):
                facts["joint_limits_rad"] = self.engine.core.joint_limits_rad
        return facts

    def state(self) -> Array:
        """The engine's own state, or else the numbers that are observed, or else the return."""
        if (state := self.engine.physical_state()) is not None:
            return state
        leaves = (trees.leaf_at(self._observed, path) for path in self._number_paths)
        return np.hstack(
            [[], *(trees.as_array(each).ravel() for each in leaves)]
            if self._number_paths
            else [self._return]
        )

    def picture(self) -> Array | None:
        return self.engine.picture()

    def arm(self) -> Arm | None:
        return self.engine.arm()

    def tool_m(self) -> Array:
        return self.engine.tool_m()

    def prepare_stress(self, objects: Sequence[str] = ()) -> None:
        """From the next reset on, `stress` scales the mass of these bodies and every friction."""
        if objects or not self._world:
            self._world = self.engine.world(objects)
        if not self._world:
            raise SetupError(
                "mass and friction can be scaled in MuJoCo, robosuite and ManiSkill, and this "
                "task is on none of them: give a Simulator that has `stress` and `applied()`"
            )

    def applied(self) -> Applied:
        assert self._world, "call prepare_stress first"
        return self._world.applied()

    def _leaves(self, tree: Any) -> list[tuple[trees.Path, Array]]:
        values = ((path, self.engine.unbatched(leaf)) for path, leaf in trees.leaves(tree))
        return [(path, value) for path, value in values if value.dtype.kind in "biuf"]


def _limits(space: Any) -> Array | None:
    """A row of low and high for each entry of an action."""
    if isinstance(space, gym.spaces.Box):
        return np.column_stack([space.low.ravel(), space.high.ravel()])
    if isinstance(space, gym.spaces.MultiBinary):
        return np.tile([0, 1], (int(np.prod(space.shape)), 1))
    if isinstance(space, (gym.spaces.Discrete, gym.spaces.MultiDiscrete)):
        counts = space.n if isinstance(space, gym.spaces.Discrete) else space.nvec
        return np.column_stack([np.ravel(space.start), np.ravel(space.start + counts - 1)])
    return None
