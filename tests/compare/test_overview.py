import pytest

HOSTILE = "<script>alert(1)</script>"


def trials(**successes):
    rows = (f"{name},{n},{int(n < k)}" for name, k in successes.items() for n in range(40))
    return "\n".join(["policy,seed,success", *rows])


@pytest.fixture
def report(printed, tmp_path):
    def write(*sources, options=""):
        folder = tmp_path / "new" / "report"
        status = printed(*sources, options=f"{options} --report {folder}")[0]
        return status, *((folder / name).read_text() for name in ("report.html", "summary.md"))

    return write


@pytest.mark.parametrize(
    ("solved", "options", "status", "tone", "words"),
    [
        (33, "--margin 0.1", 0, "green", "PASSED"),
        (29, "--margin 0.05", 1, "red", "INCONCLUSIVE"),
        (5, "--margin 0.1 --pair-by none", 1, "red", "FAILED"),
        (33, "", 0, "amber", "No decision"),
    ],
)
def test_the_banner_is_the_decision(report, solved, options, status, tone, words):
    code, page, markdown = report(trials(baseline=30, candidate=solved), options=options)
    assert code == status and f'class="decision {tone}"' in page
    assert words in markdown.partition("\n")[0] and "75.0% [59.8%, 85.8%]" in page


def test_flipped_pairs_are_named_by_their_own_keys(report):
    sides = ["task,seed,success\npeg,17,1\nlid,17,0\nlid,9,1"] * 2
    markdown = report(sides[0], sides[1].replace("peg,17,1", "peg,17,0"), options="--margin 0")[2]
    assert "yes → no on seed 17 of peg" in markdown


def test_numbers_and_several_policies(report):
    page = report("old,new\n4.5,4\n6,5", options="--arms old,new --metric time --margin 1")[1]
    assert "on the diagonal nothing changed" in page
    markdown = report(trials(a=10, b=30, c=20))[2]
    assert markdown.index("b: 75.0%") < markdown.index("c: 50.0%") < markdown.index("a: 25.0%")


def test_names_and_keys_stay_text(report):
    text = f"policy,seed,success\n{HOSTILE},{HOSTILE},1\nnew,{HOSTILE},0"
    _, page, markdown = report(text, options=f"--arms '{HOSTILE},new' --margin 0.1")
    assert HOSTILE not in page and "&lt;script&gt;alert(1)" in page
    assert "<script>" not in markdown and r"on seed \<script\>" in markdown


def test_a_refused_comparison_leaves_no_earlier_report(report, printed, tmp_path):
    report(trials(baseline=30, candidate=33), options="--margin 0.1")
    assert printed("", options=f"--report {tmp_path}/new/report")[0] == 2
    assert not list((tmp_path / "new/report").iterdir())


def test_a_run_folders_own_report_is_kept(refusal, tmp_path):
    for name in ("summary.json", "episodes.jsonl", "report.html"):
        (tmp_path / name).touch()
    assert "run folder" in refusal(trials(baseline=1, candidate=1), options=f"--report {tmp_path}")
    assert (tmp_path / "report.html").exists()
