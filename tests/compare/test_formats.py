import datetime

import pandas as pd
import pytest
import xlsxwriter

from pytest_simgate.compare import limits

OLD = [["seed", "success"], [0, True], [1, False], [2, False]]
NEW = [["Seed", "Success"], [2, 1], [1, "no"], [0, "Yes"]]


@pytest.fixture
def workbook(tmp_path):
    def write(edit=lambda book: None, at=(0, 0), **sheets):
        path = tmp_path / "Trials.XLSX"
        with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(at[0] + index, at[1], row)
            edit(book)
        return path

    return write


@pytest.fixture
def parquet(tmp_path):
    pytest.importorskip("pyarrow")

    def write(**columns):
        pd.DataFrame(columns).to_parquet(tmp_path / "trials.parquet")
        return tmp_path / "trials.parquet"

    return write


class TestWorkbooks:
    def test_a_table_among_titles_notes_and_totals(self, workbook, scores):
        rows = [["Trials of May"], [], *OLD[:2], [], *OLD[2:], ["Total", 1]]
        path = workbook(notes=[["Rig", "B"]], empty=[], data=rows, at=(2, 1))
        assert scores(path, "seed,success\n0,1\n1,1\n2,0") == "1/3 2/3"

    def test_sheets_are_policies_and_never_pooled(self, workbook, scores, refusal):
        path = workbook(old=OLD, new=NEW)
        assert scores(path, options="--arms old,new") == "1/3 2/3"
        assert "several values of sheet (old, new)" in refusal(path, path)
        assert scores(path, path, options="--task-column sheet") == "3/6 3/6"

    def test_a_summary_sheet_is_not_more_trials(self, workbook, scores, refusal):
        path = workbook(old=OLD, new=NEW, summary=[["name", "success rate"], ["all", 0.5]])
        assert "(old, new, summary) have different columns" in refusal(path, path)
        assert scores(path, path, options="--where sheet=new") == "2/3 2/3"
        assert scores(path, options="--arms old,new") == "1/3 2/3"

    def test_a_hidden_sheet_is_not_read(self, workbook, scores):
        path = workbook(lambda book: book.worksheets()[1].hide(), old=OLD, draft=NEW)
        assert scores(path, path) == "1/3 1/3"

    def test_a_merged_cell_belongs_to_each_of_its_rows(self, workbook, scores):
        def merge(book):
            book.worksheets()[0].merge_range("A1:D1", "Counts")
            book.worksheets()[0].merge_range("A3:A4", "old")
            book.worksheets()[0].merge_range("A5:A6", "new")

        counts = [[None, task, 10, k] for task, k in zip("abab", [1, 2, 3, 4], strict=True)]
        path = workbook(merge, data=[[], ["policy", "task", "trials", "successes"], *counts])
        assert scores(path, options="--arms old,new") == "3/20 7/20"

    def test_numbers_need_no_decimal_mark(self, workbook, compare):
        path = workbook(data=[["time"], [1.25]])
        result = compare(path, "time;x\n1,5;0", options="--metric time --decimal ,")[1]
        assert result["point"] == 0.25

    @pytest.mark.parametrize(
        ("cell", "cause"),
        [(None, "row 5 of data: success is empty"), (datetime.date(2026, 7, 10), "into a date")],
    )
    def test_a_bad_cell_is_found(self, workbook, refusal, cell, cause):
        path = workbook(data=[*OLD[:2], [1, cell]], at=(2, 1))
        assert cause in refusal(path, path)


class TestParquet:
    def test_typed_and_nested_columns(self, parquet, scores):
        path = parquet(
            policy=pd.Categorical(["old", "old", "new", "new"]),
            seed=[0.0, 1.0, 1.0, 0.0],
            metrics=[{"Success": bool(n), "path": [n, n]} for n in range(4)],
            error=[float("nan")] * 4,
            at=pd.date_range("2026-01-01", periods=4),
        )
        assert scores(path, options="--arms old,new") == "1/2 2/2"

    def test_a_null_is_no_failure(self, parquet, refusal):
        path = parquet(success=[True, None])
        assert "row 2: success is empty" in refusal(path, path)


@pytest.mark.parametrize(("limit", "size"), [("MAX_CELLS", 1000), ("MAX_BYTES", 20_000)])
def test_what_unpacks_past_a_limit_is_refused(workbook, parquet, refusal, monkeypatch, limit, size):
    notes = [f"{n:0100}" for n in range(600)]
    paths = (
        workbook(data=[["success", "note"], *([1, n] for n in notes)]),
        parquet(success=1, note=notes),
    )
    monkeypatch.setattr(limits, limit, size)
    for path in paths:
        assert path.stat().st_size < limits.MAX_BYTES
        assert "holds over" in refusal(path, path)


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx", ".parquet", ".zip"])
def test_a_git_lfs_pointer_is_named(tmp_path, refusal, suffix):
    path = tmp_path / f"results{suffix}"
    path.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n")
    assert "Git LFS pointer, not the file itself: run `git lfs pull`" in refusal(path, path)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_a_damaged_file_is_refused(tmp_path, refusal, suffix):
    path = tmp_path / f"results{suffix}"
    path.write_text("seed,success\n0,1")
    assert path.name in refusal(path, path)
