"""Compares a JSON report of tfflap with a scenario's expectations."""

from collections.abc import Iterator
from typing import Any

from lab.scenario import Expectation

ALARMS = {"flip-flop", "perpetual", "recurring-drift", "clobbered", "latent"}

Finding = dict[str, Any]


def faults(findings: list[Finding], expectations: list[Expectation]) -> Iterator[str]:
    unexpected = list(findings)
    for expected in expectations:
        found = next((finding for finding in unexpected if _is_about(finding, expected)), None)
        if found is None:
            yield f"no {' or '.join(expected.verdict)} finding on {sorted(expected.roots)}"
        else:
            unexpected.remove(found)
            yield from _differences(found, expected)
    for finding in filter(_is_active_alarm, unexpected):
        yield f"unexpected {finding['verdict']} on {sorted(_addresses(finding['roots']))}"


def exit_status(expectations: list[Expectation]) -> int:
    alarming = any(e.status == "active" and ALARMS & set(e.verdict) for e in expectations)
    return 2 if alarming else 0


def _is_about(finding: Finding, expected: Expectation) -> bool:
    same_roots = _addresses(finding["roots"]) == set(expected.roots)
    return same_roots and finding["verdict"] in expected.verdict


def _is_active_alarm(finding: Finding) -> bool:
    return finding["verdict"] in ALARMS and finding["status"] == "active"


def _differences(finding: Finding, expected: Expectation) -> Iterator[str]:
    root = expected.roots[0]
    if expected.cause and finding["cause"] not in expected.cause:
        yield f"{root}: cause {finding['cause']}, expected {' or '.join(expected.cause)}"
    if finding["status"] != expected.status:
        yield f"{root}: status {finding['status']}, expected {expected.status}"
    if absent := set(expected.affected) - _addresses(finding["affected"]):
        yield f"{root}: not listed as affected: {sorted(absent)}"
    places = [f"{place['file']}:{place['line']}" for place in finding["locations"]]
    if expected.location and expected.location not in places:
        yield f"{root}: locations {places}, expected {expected.location}"


def _addresses(instances: list[dict[str, Any]]) -> set[str]:
    return {f"{i['workspace']}:{i['address']}".removeprefix("default:") for i in instances}
