"""How cases and gates are filed in Allure, in the run folder and under --alluredir alike."""

from typing import Any

from pytest_simgate.design.design import FINAL_STAGE, ONLY_LEVEL, Case

# Allure has five statuses and so have gates, which lets each keep a colour of its own.
STATUSES = {
    "passed": "passed",
    "failed": "failed",
    "inconclusive": "unknown",
    "incomplete": "broken",
    "skipped": "skipped",
    "error": "broken",
}
CATEGORIES = [
    {"name": name, "matchedStatuses": [STATUSES[status]], "messageRegex": f"^{status}:[\\s\\S]*"}
    for status, name in (
        ("failed", "Gates that failed"),
        ("inconclusive", "Gates that need more seeds"),
        ("incomplete", "Gates without their data"),
        ("error", "Cases that crashed or timed out"),
    )
]
SUITE_LABELS = ("parentSuite", "suite", "subSuite")


def outcome(status: str, message: str) -> dict[str, Any]:
    details = {} if status == "passed" else {"statusDetails": {"message": f"{status}: {message}"}}
    return {"status": STATUSES[status], **details}


def of_case(case: Case, stage: str) -> dict[str, Any]:
    levels = {
        axis: name for axis, name in (("tier", case.tier), ("arm", case.arm)) if name != ONLY_LEVEL
    }
    folder = "Episodes" if stage == FINAL_STAGE else f"Episodes of {stage}"
    labels = {"experiment": case.experiment, "stage": stage, **levels, "severity": "minor"}
    filed = _filed(str(case), [case.experiment, folder, *levels.values()], labels)
    # Left out of the history id, which joins values with no escaping: the key alone is the id.
    filed["parameters"] = [parameter(*each) for each in {"seed": case.seed, **levels}.items()]
    return filed


def of_gate(node_id: str, experiment: str, stage: str, kind: str) -> dict[str, Any]:
    folder = {"gate": "Gates", "verdict": "Verdict"}.get(kind, "Steering")
    severity = "blocker" if kind == "gate" else "normal"
    labels = {"experiment": experiment, "stage": stage, "severity": severity, "tag": kind}
    return _filed(node_id, [experiment, folder], labels)


def parameter(name: str, value: object) -> dict[str, Any]:
    return {"name": name, "value": str(value), "excluded": True}


def _filed(key: str, path: list[str], labels: dict[str, str]) -> dict[str, Any]:
    suites = dict(zip(SUITE_LABELS, [*path[:2], " / ".join(path[2:])], strict=True))
    return {
        "testCaseId": key,
        "historyId": key,
        "titlePath": path,
        "labels": [{"name": n, "value": value} for n, value in (suites | labels).items() if value],
        "parameters": [],
    }
