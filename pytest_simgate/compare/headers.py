"""The headers that people and tools give to each kind of column."""

import re

SUCCESS = ("success", "is_success", "succeeded", "successful", "solved")
SUCCESS_COUNT = (
    "successes",
    *("n_success", "n_successes", "num_success", "num_successes", "number_of_successes"),
    *("success_count", "total_successes", "successful_trials"),
)
SUCCESS_PERCENT = ("success_percent", "success_rate_percent", "success_pct", "pc_success")
SUCCESS_RATE = ("success_rate", "mean_success", *SUCCESS_PERCENT)
OUTCOME = (*SUCCESS, *SUCCESS_COUNT, *SUCCESS_RATE, "outcome", "result")
FAILURE_COUNT = ("failures", "fails", "n_failures", "num_failures", "failure_count")
TRIAL_COUNT = re.compile(
    r"((n|num|no|nr|number|total|eval)_(of_)?)*(trials|episodes|rollouts|attempts|tries|runs|tests)"
    r"(_run|_total|_per_task)?|(trial|episode|rollout)_count|total|n|out_of"
)

SHEET = "sheet"  # added to a workbook's rows
POLICY = (
    *("arm", "policy", "policy_name", "policy_id", "model", "model_name", "model_id"),
    *("agent", "algorithm", "algo", "controller", "checkpoint", "ckpt", "checkpoint_id"),
    *("policy_path", "model_path", "checkpoint_path", "variant", "method", "condition", SHEET),
    *("train_step", "training_step", "global_step", "checkpoint_step", "ckpt_step", "epoch"),
)
TASK_GROUP = ("benchmark", "suite", "suite_name", "task_suite", "task_suite_name", "task_group")
TASK = ("task", "tasks", "task_name", "task_id")
TASK_STAND_IN = (
    *("env_id", "env_name", "env", "environment"),
    *("task_index", "task_idx", "task_description", "skill"),
    *("instruction", "language_instruction", "prompt", "scene", "object"),
)

SEED = ("seed", "seeds", "env_seed", "episode_seed", "eval_seed")
EPISODE = ("episode", "episode_id", "episode_ix", "episode_idx", "episode_index", "ep")
TRIAL = ("trial", "trial_id", "trial_idx", "trial_index", "rollout", "rollout_id")
REPEAT = ("repeat", "repeat_id", "rep", "repetition", "run", "run_id", "attempt")
START = tuple(
    stem + suffix
    for stem in (
        *("init", "init_state", "initial_state", "initial_condition"),
        *("start", "start_state", "start_pose", "start_position"),
    )
    for suffix in ("", "_id", "_idx", "_index")
)
TRACE = "trace_sha256"
RUN_SEED = "run_seed"

FAILURE_REASON = "failure_reason"  # vla-eval's mark of a harness error
ERROR = (
    *(FAILURE_REASON, "harness_error", "error", "exception", "traceback", "err"),
    *("error_message", "error_msg", "error_type", "error_code", "exit_code", "returncode"),
    *("errored", "crashed", "aborted", "invalid", "is_error", "has_error"),
    *("errors", "n_errors", "num_errors", "crashes"),
    *("n_crashed", "num_crashed", "n_crashes", "num_crashes", "n_errored", "num_errored"),
)
VALID = ("valid", "is_valid")
STATUS = (
    *("status", "outcome", "result", "reason", "fail_reason", "failure_mode", "failure_type"),
    *("termination", "termination_reason", "end_reason", "stop_reason"),
)

IDENTITY = frozenset([*POLICY, *TASK_GROUP, *TASK, *TASK_STAND_IN])
SUMMARY_LABELS = {"total", "totals", "subtotal", "sum", "mean", "average", "avg", "overall"}
TOTAL_WORDS = {*SUMMARY_LABELS, "all", "combined"}  # within a longer label


def column_name(header: object) -> str:
    """`Task ID`, `task-id` and `taskId` are all `task_id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ID)", "_", str(header).replace("%", " percent "))
    return re.sub(r"[\W_]+", "_", spaced.casefold()).strip("_")


def split_unit(header: object) -> tuple[str, str]:
    """`Time (s)` is `time` in `s`. A percentage keeps its name, lest it be taken for a count."""
    found = re.fullmatch(r"([^(\[]+)[(\[]([^%()\[\]]+)[)\]]\s*", str(header))
    return (column_name(found[1]), found[2].strip()) if found else (column_name(header), "")
