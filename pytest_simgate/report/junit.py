"""junit.xml: the gates, the verdicts and the cases that errored. Red whenever the run is."""

import re
from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pytest_simgate.report.run import Run
from pytest_simgate.results.describe import gate_name, measurements, notices
from pytest_simgate.results.summary import GateEntry

# JUnit has no word for inconclusive, and CI must not take it for a pass or a skip.
_TAGS = {
    "failed": "failure",
    "inconclusive": "failure",
    "incomplete": "error",
    "error": "error",
    "skipped": "skipped",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(run: Run) -> bytes:
    root = Element("testsuites", name="simgate")
    suites = {name: SubElement(root, "testsuite", name=name) for name in run.designs}
    for gate in run.gates:
        status = gate.status if gate.selected else "skipped"
        _add_judged(run, suites[gate.experiment], gate, status, [])
    for finding in run.findings:
        said = [f"{finding.verdict}: {finding.sentence}"] if finding.verdict else []
        status = "failed" if finding.status == "failed" else "passed" if said else "skipped"
        _add_judged(run, suites[finding.experiment], finding, status, said)
    for case, record in run.records.items():
        if record.status != "ok":
            _add(suites[case.experiment], case.label, "error", record.error or "", "", 0)
    problems = run.summary.problems
    if problems and root.find(".//failure") is None and root.find(".//error") is None:
        suite = SubElement(root, "testsuite", name="simgate")
        _add(suite, "run", "error", "; ".join(problems), "", 0)
    for suite in root:
        SubElement(suite, "system-out").text = "\n".join(notices(run.summary))
    for parent in (root, *root):
        tags = Counter(element.tag for element in parent.iter())
        totals = {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }
        parent.attrib.update({total: str(tags[tag]) for total, tag in totals.items()})
    indent(root)
    return _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode")).encode()


def _add_judged(run: Run, suite: Element, gate: GateEntry, status: str, said: list[str]) -> None:
    is_red = status not in ("passed", "skipped")
    lines = run.explain(gate) if is_red else measurements(gate)
    _add(suite, gate_name(gate), status, gate.message, "\n".join(said + lines), gate.duration_s)


def _add(suite: Element, name: str, status: str, message: str, details: str, time_s: float) -> None:
    case = SubElement(
        suite, "testcase", classname=suite.attrib["name"], name=name, time=f"{time_s}"
    )
    if status in _TAGS:
        headline = message.partition("\n")[0]
        SubElement(case, _TAGS[status], type=status, message=headline).text = details or message
    elif details:
        SubElement(case, "system-out").text = details
