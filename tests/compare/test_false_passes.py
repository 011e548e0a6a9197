"""Inputs on which the candidate looks no worse, and has not been shown to be."""

import numpy as np
import pytest

from pytest_simgate.cli import main
from pytest_simgate.compare.contrast import contrast
from pytest_simgate.compare.options import Options
from pytest_simgate.compare.samples import Samples, TaskSample, read_samples


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def lerobot(**tasks):
    entries = (
        {"task_group": "shelf", "task_id": name, "metrics": {"successes": values}}
        for name, values in tasks.items()
    )
    return {"per_task": list(entries)}


class TestTasks:
    @pytest.mark.parametrize("options", ["", "--pair-by none", "--pair-by position"])
    @pytest.mark.parametrize("order", [1, -1])
    def test_one_that_a_side_lacks_is_named(self, refusal, options, order):
        sides = lerobot(easy=[True] * 20, hard=[False] * 20), lerobot(easy=[True] * 40)
        assert "shelf/hard" in refusal(*sides[::order], options=f"--margin 0.1 {options}")

    @pytest.mark.parametrize(
        ("baseline", "candidate", "cause"),
        [
            ("suite,task_id,success\nlong,0,0", "suite,task_id,success\nshort,0,1", "long/0"),
            ("task,success\na,0\nb,1", "Task Name,success\nb,1\nb,1", "side0: a"),
            ("env_id,success\na,0\nb,1", "env_id,success\nb,1", "side0: a"),
            ("task,success\na,0\nb,1", "success\n1\n1", "by nothing"),
            ("suite,task,success\nx,a,0\ny,a,1", "task,success\na,1", "by suite/task"),
            ("task,success\na,0\n,1", "task,success\na,1", "line 3: task is empty"),
            ("task,success\na,1\nsum,0\nsum,0", "task,success\na,1", "side0: sum"),
            ([{"name": "a", "episodes": [{"success": 1}]}], "success\n1", "a task or a policy"),
            (lerobot(a=[True], b=[]), lerobot(a=[True]), "success is empty"),
            (
                {"task": "hard", "episodes": [{"success": False}]},
                [{"task": {"name": "easy"}, "success": True}],
                "side0: hard",
            ),
        ],
    )
    def test_however_they_are_named(self, refusal, baseline, candidate, cause):
        assert cause in refusal(baseline, candidate)

    def test_the_column_can_be_named_or_waived(self, refusal, scores):
        sides = "object,success\ncup,0\npen,1", "object,success\npen,1"
        assert "cup" in refusal(*sides, options="--task-column Object")
        sides = "env,success\nsim,0", "env,success\nreal,1"
        assert scores(*sides, options="--task-column none") == "0/1 1/1"

    @pytest.mark.parametrize("pair_by", [[], ["position"]])
    def test_pairs_are_made_within_each(self, saved, pair_by):
        paths = saved(
            "task,seed,success\npeg,0,1\nlid,0,0\npeg,1,0\nlid,1,0\nlid,2,1",
            "task,seed,success\nLid,0,1\nLid,1,0\nLid,2,1\nPeg,0,0\nPeg,1,1",
        )
        tasks = read_samples(paths, Options(pair_by=pair_by)).tasks
        assert {task.name: np.array(task.values, int).tolist() for task in tasks} == {
            "lid": [[0, 0, 1], [1, 0, 1]],
            "peg": [[1, 0], [0, 1]],
        }

    def test_unpaired_outcomes_keep_their_task(self, saved):
        paths = saved(lerobot(a=[True], b=[False] * 3), lerobot(b=[True], a=[False] * 2))
        found = [(t.name, *map(list, t.values)) for t in read_samples(paths, Options()).tasks]
        assert found == [("shelf/a", [True], [False] * 2), ("shelf/b", [False] * 3, [True])]

    def test_tasks_that_were_each_run_once_are_episodes(self, saved):
        paths = saved(*[lerobot(a=[True], b=[False])] * 2)
        (only,) = read_samples(paths, Options()).tasks
        assert list(only.values[0]) == [True, False]


class TestHarnessErrors:
    @staticmethod
    def sides(column, broken, sound):
        """The baseline's first 14 episodes broke, and it fails one more."""
        return [
            [
                {"seed": n, "success": lost <= n < 39, column: broken if n < lost else sound}
                for n in range(40)
            ]
            for lost in (14, 0)
        ]

    @pytest.mark.parametrize(
        ("column", "broken", "sound"),
        [
            ("failure_reason", "server_unreachable", None),
            ("Failure Reason", "a cause never seen before", "none"),
            ("error", {"kind": "OOM"}, None),
            ("error", True, False),
            ("exit_code", -9, 0),
            ("policy_exception", "KeyError: 'top'", ""),
            ("status", "timeout", "ok"),
            ("termination", "SimulatorCrash", "time limit"),
            ("valid", False, True),
            ("info", {"error": "lost"}, {"error": ""}),
        ],
    )
    def test_they_are_not_failures(self, refusal, column, broken, sound):
        error = refusal(*self.sides(column, broken, sound), options="--margin 0.05")
        assert "episode 1: 14 of 40 rows are harness errors" in error

    @pytest.mark.parametrize(
        ("column", "broken", "sound", "options"),
        [
            ("error", 0.31, 0.02, ""),
            ("position_error", 31, 2, ""),
            ("termination", "timeout", "goal", ""),
            ("failure_reason", "dropped it", "", "--task-failures 'missed,Dropped it'"),
            ("Failure reason", "dropped it", "", "--task-failures failure_reason"),
        ],
    )
    def test_the_robots_own_failures_count(self, scores, column, broken, sound, options):
        assert scores(*self.sides(column, broken, sound), options=options) == "25/40 39/40"

    def test_excusing_one_reason_excuses_no_other(self, refusal):
        text = "success,failure_reason\n0,dropped\n0,env_step"
        assert "line 3: 1 of 2" in refusal(text, text, options="--task-failures dropped")

    @pytest.mark.parametrize(
        ("text", "options"),
        [
            ("old,new,old_error\n0,1,lost the camera\n1,1,", ""),
            ("policy,trials,successes,errors\nold,10,2,6\nnew,10,5,0", ""),
            ("policy,code\nold,ERR\nnew,S", "--metric code --success S"),
        ],
    )
    def test_in_every_layout(self, refusal, text, options):
        assert "harness errors" in refusal(text, options=f"--arms old,new {options}")

    def test_those_of_a_policy_that_is_left_out_do_not_matter(self, scores):
        text = "policy,success,error\nold,0,\nnew,1,\nother,0,crashed"
        assert scores(text, options="--arms old,new") == "0/1 1/1"


class TestRepeatedStarts:
    @staticmethod
    def sides(header, row):
        """80 rows from 4 starts, of which the baseline solves 2 and the candidate 3."""
        return [
            table(f"{header},success", ([*row(n // 4, n % 4), int(n % 4 < k)] for n in range(80)))
            for k in (2, 3)
        ]

    @pytest.mark.parametrize(
        ("header", "row", "options"),
        [
            ("seed,init_id", lambda repeat, start: (4 * repeat + start, start), ""),
            ("seed,init_id", lambda repeat, start: (4 * repeat + start, start), "--pair-by none"),
            ("Start", lambda repeat, start: ["ABCD"[start]], ""),
            ("seed", lambda repeat, start: [start], "--pair-by position"),
            ("seed,k", lambda repeat, start: (start, repeat), "--pair-by seed,k"),
            (
                "seed,episode",
                lambda repeat, start: (start, 4 * repeat + start),
                "--pair-by episode",
            ),
            ("episode", lambda repeat, start: [start], ""),
            ("trial,note", lambda repeat, start: (start, "pasted again"), ""),
            ("spot", lambda repeat, start: [start], "--start-column Spot"),
        ],
    )
    def test_each_counts_once(self, compare, header, row, options):
        status, result = compare(*self.sides(header, row), options=f"--margin 0 {options}")
        assert (status, result["n"], result["point"]) == (1, 4, 0.25)
        assert "repeat 4 starts" in result["notes"][0]

    @pytest.mark.parametrize(
        ("header", "row", "options"),
        [
            ("seed,episode", lambda run, n: (run, n), "--pair-by seed,episode"),
            ("seed,scene", lambda n, scene: (n, "ABCD"[scene]), "--pair-by scene,seed"),
            ("seed,trial", lambda a, b: (7, 4 * a + b), "--pair-by position"),
            ("day,trial", lambda day, n: (day, n), "--pair-by position"),
            ("seed,start", lambda a, b: (4 * a + b, "10:30"), ""),
            ("seed,init_id", lambda a, b: (4 * a + b, 0), "--start-column seed"),
        ],
    )
    def test_different_starts_all_count(self, compare, header, row, options):
        status, result = compare(*self.sides(header, row), options=f"--margin 0 {options}")
        assert (status, result["n"]) == (0, 80)

    def test_one_side_that_names_them_is_enough(self, scores):
        baseline = self.sides("seed,init_id", lambda a, b: (4 * a + b, b))[0]
        candidate = self.sides("seed", lambda a, b: [4 * a + b])[1]
        assert scores(baseline, candidate) == "2/4 3/4"

    def test_repeats_that_disagree_are_averaged(self, scores):
        text = "policy,start,trials,successes\nold,a,4,1\nold,b,8,8\nnew,a,2,1\nnew,b,2,2"
        assert scores(text, options="--arms old,new") == "1.25/2 1.5/2"

    def test_pairs_from_different_starts_are_refused(self, refusal, scores):
        sides = [table("seed,init_id,success", ((n, k * n, 1) for n in range(5))) for k in (1, 2)]
        assert "init_id differs within 4 of the 5 pairs" in refusal(*sides)
        assert scores(*sides, options="--pair-by none") == "5/5 5/5"

    @pytest.mark.parametrize("paired_by", ["start", None])
    def test_a_rare_start_that_is_always_lost_rarely_passes(self, paired_by):
        rng, passes = np.random.default_rng(0), 0
        for _ in range(200):
            base, values = rng.binomial(20, 0.95, (2, 20)) / 20
            values *= rng.random(20) > 0.06
            samples = Samples(
                [None] * 2, [TaskSample("", [base, values])], paired_by, True, "", [], list
            )
            result = contrast(samples, margin=0.05, lower_is_better=False, confidence=0.95)
            passes += result.gate.outcome == "holds"
        assert passes <= 5


class TestByTask:
    @staticmethod
    def counts(tmp_path, old, new):
        rows = [
            f"{policy},{task},{successes},{trials}"
            for policy, side in (("baseline", old), ("candidate", new))
            for task, (successes, trials) in zip("abc", side, strict=True)
        ]
        (path := tmp_path / "counts.csv").write_text(
            "\n".join(["policy,task,successes,trials", *rows])
        )
        return ["compare", str(path), "--margin=0.1"]

    def test_one_task_that_collapses_is_named_under_a_better_mean(self, tmp_path, capsys):
        command = self.counts(tmp_path, [(42, 50), (5, 50), (5, 50)], [(0, 50), (45, 50), (45, 50)])
        assert main([*command, f"--report={tmp_path}"]) == 1
        assert "FAILED: the candidate is worse by more than the task margin of 0.4 on a." in (
            capsys.readouterr().out
        )
        assert "task margin of 0.4 on a" in (tmp_path / "report.html").read_text()
        assert main([*command, "--task-margin=inf"]) == 0

    def test_more_trials_of_the_easy_task_buy_nothing(self, tmp_path):
        old, new = [(95, 100), (300, 1000), (300, 1000)], [(8000, 10000), (15, 100), (15, 100)]
        assert main(self.counts(tmp_path, old, new)) == 1

    def test_two_policies_at_the_floor_do_not_pass(self, tmp_path, capsys):
        assert main(self.counts(tmp_path, [(0, 50)] * 3, [(0, 50)] * 3)) == 1
        assert "anything would pass" in capsys.readouterr().out
        assert main(self.counts(tmp_path, [(0, 50)] * 3, [(30, 50)] * 3)) == 0

    @pytest.mark.parametrize(("label", "status"), [("Grand Total", 1), ("all_tasks", 1), ("Σ", 2)])
    def test_a_total_by_any_name_does_not_count_twice(self, tmp_path, label, status):
        rows = ["task,trials,baseline,candidate", "a,60,45,45", "b,60,45,45", f"{label},120,90,90"]
        (path := tmp_path / "counts.csv").write_text("\n".join(rows), encoding="utf-8")
        assert main(["compare", str(path), "--margin=0.1"]) == status

    def test_checkpoints_in_a_step_column_are_not_pooled(self, tmp_path, capsys):
        rows = [f"{step},{seed},1" for step in (1000, 2000) for seed in range(20)]
        (path := tmp_path / "runs.csv").write_text("\n".join(["step,episode,success", *rows]))
        assert main(["compare", str(path), str(path), "--margin=0.3"]) == 2
        assert "--where step=1000" in capsys.readouterr().err


@pytest.mark.parametrize(("stride", "status"), [(0, 1), (1, 0)])
def test_a_seed_that_is_unlucky_on_every_task_counts_once(printed, stride, status):
    rows = [
        f"t{task},{seed},1,{int(seed != stride * task)}" for task in range(10) for seed in range(20)
    ]
    old, new = (
        "\n".join(["task,seed,success,other", *rows]),
        "\n".join(["task,seed,other,success", *rows]),
    )
    exit_status, text = printed(old, new, options="--margin 0.1")
    assert (exit_status, "widened as tasks share seeds" in text) == (status, bool(status))
