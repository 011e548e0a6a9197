"""`lerobot-eval`, with no videos, keeping each episode's actions and cost in OUTPUT_DIR.

It seeds torch once for a whole run, so an episode's noise follows those before it. Here each
episode's own seed does.
"""

import sys
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from lerobot.scripts import lerobot_eval as command

rollout, evaluate = command.rollout, command.eval_policy_all
output = next(Path(each.partition("=")[2]) for each in sys.argv if each.startswith("--output_dir"))


def kept_rollout(*, seeds, **keywords):
    command.set_seed(*seeds)
    cpu_s, wall_s = process_time(), perf_counter()
    result = rollout(seeds=seeds, **keywords)
    costs = {"cpu_s": process_time() - cpu_s, "wall_s": perf_counter() - wall_s}
    output.mkdir(exist_ok=True)
    np.savez(output / f"{seeds[0]}.npz", actions=result["action"][0], **costs)
    return result


command.rollout = kept_rollout
command.eval_policy_all = lambda **given: evaluate(**given | {"max_episodes_rendered": 0})
command.main()
