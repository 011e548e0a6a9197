"""What people read: Allure, charts, videos, Markdown and JUnit.

| outcome | in Allure | in JUnit |
| --- | --- | --- |
| gate passed | passed | passed |
| gate failed | failed | `failure` |
| gate inconclusive | unknown | `failure` of type `inconclusive` |
| gate incomplete | broken | `error` |
| gate skipped | skipped | `skipped` |
| case ran, whether or not the robot succeeded | passed | not listed |
| case crashed or timed out | broken | `error` |

A gate's title is the first sentence of its docstring, or else its name. Means leave out metrics
whose names end in `crc`, `checksum` or `hash`. Allure's history shows each gate in the last 10
finished runs of the same experiments, found in the folders beside this run's. Exploratory runs have
a history of their own.

`--alluredir` keeps your steps, labels and ordinary tests. At the end it gains the gates' pictures
and videos, and the cases that killed their worker or ran on a remote one. With `--clean-alluredir`,
a replacement worker does not wipe the folder.

Limits:

- Past 2,500 cases or a page of 25 MB, each cell is one Allure entry, beside up to 200 cases that
  errored, moved most or have attachments.
- Past 8 MB of attachments and videos, the rest stay in the run folder. Verdicts' and gates'
  pictures go in first.
- Past 24 estimates in a gate or 300 in a run, the rest are numbers only.
- Past 10,000 flipped seeds the rest have no links, and past 300,000 metric values they are left to
  `episodes.jsonl`. A picture draws the first 600 seeds, and says so.
- `summary.md` has at most 60,000 characters.
- A run films up to 40 cases that gates ask for. It adds seeds that flipped or moved most: up to 40
  in 20 s if a gate is red, or else 5 in 5 s.
"""
