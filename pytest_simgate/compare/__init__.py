"""Results that other tools wrote, read into sheets and paired for `simgate compare`.

Sources:

- A run folder or its archive. Cells are never pooled, unless the tiers are tasks: choose with
  `--where experiment=…`, `tier=…` or `arm=…`. An errored or missing episode is an error.
- LeRobot's `eval_info.json` or its folder, in all three layouts, with the columns `success`,
  `sum_reward`, `max_reward`, `seed`, `episode_ix`, `task_group` and `task_id`. Versions 0.4 to
  0.7.0 store no seeds.
- vla-eval's `*_aggregate.json` or a folder of them, paired by task and episode unless the runs have
  different seeds. A file marked `partial` is an error.
- CSV with commas, semicolons, tabs or bars. Title rows, empty rows, a row of units, repeated
  headers and a closing total are skipped.
- Excel's `.xlsx`, read like CSV. A cell merged down several rows belongs to each. Hidden sheets and
  sheets of notes are skipped, and the column `sheet` names the others.
- Parquet, with the `[parquet]` extra.
- JSON and JSON Lines: an object per episode, in a list or under one key, or a list per column.
  Fields of nested objects count as columns.

Text is UTF-8, with or without a byte-order mark. Case, spacing and punctuation in headers do not
matter. The limits are 1 GiB a file once unpacked, 50 million cells in a sheet or Parquet file, and
2 million trials a policy in a table of counts.

Columns:

- The outcome is `success`, `is_success`, `succeeded`, `solved`, `outcome` or `result`, written as
  `true`, `yes`, `1`, `pass` or their opposites. An empty or unreadable one is an error, since
  dropping it or counting it as a failure would bias the answer. Numbers may have one unit, as in
  `4.5 s` or a header `time (s)`, and a decimal comma.
- Counts are `successes` with `trials` or `failures`, `success_rate` with `trials`, or cells such as
  `7/10` in a column for each policy or task.
- A harness error is anything in a column such as `failure_reason`, `error`, `exception` or
  `exit_code`, unless its numbers are measurements; a `status` or `termination` such as `error`,
  `crashed` or `aborted`; or any `status` but `ok`, `done` or `completed`, where episodes that
  merely failed have that one. Run folders and vla-eval mark their own, which cannot be excused.
- Policies are never pooled. If a side has several values of `policy`, `model`, `checkpoint`,
  `variant`, `condition` or the like within a task, choose one with `--where`.
- The task is `task`, `task_name` or `task_id`, under its `suite`, `task_group` or `benchmark`, and
  failing those `env_id`, `instruction`, `scene`, `object` or the like. A task that some side did
  not run is an error.
- The start is `init_id`, `init_state`, `start` or the like, and failing that the seed or the
  episode's number, or in a run folder its trace. A pair that names two starts is an error.
- Episodes pair within a task by seed, or else by start, or else by row where each policy has a
  column. Keys that repeat, or that only one side has, are an error that suggests columns that would
  do.

`--json` prints:

- `paired` and `paired_by`, and `n`: the pairs, or unpaired the smaller side.
- `point`, `low`, `high`, `p_value` and `method`, of candidate minus baseline. An open end is null,
  and so is `p_value` where the repeats of a start disagree on success.
- `baseline` and `candidate`, each with `name`, `n`, `point`, `low`, `high` (for successes, the
  plain Wilson interval) and its `rate` over all episodes.
- `tasks`: for each of several, its `name`, difference, sides, `margin` and `status`.
- `notes`, and `caveat`: why the interval can pass no gate, or empty.
- `margin`, and `status`: `passed`, `failed` or `inconclusive`, or null without a margin.
- For three or more, `policies`: such sides, best first and each with its `ranks`, with only
  `paired`, `paired_by` and `notes` beside it.
"""
