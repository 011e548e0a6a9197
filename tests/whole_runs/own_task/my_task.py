"""A team's own ManiSkill task, with its own lighting."""

from mani_skill.envs.tasks.tabletop.pick_cube import PickCubeEnv
from mani_skill.utils.registration import register_env

BRIGHTNESS = 1.0


@register_env("MyPick-v0", max_episode_steps=50)
class MyPick(PickCubeEnv):
    def _load_lighting(self, options):
        self.scene.set_ambient_light([0.3 * BRIGHTNESS] * 3)
        self.scene.add_directional_light([1, 1, -1], [BRIGHTNESS] * 3)
        self.scene.add_directional_light([0, 0, -1], [BRIGHTNESS] * 3)
