"""Checks a host's file: the form of every entry, and then ours by starting it."""

import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from sql_helper.cli.doctor import entry_faults, handshake, host_file, launching
from sql_helper.cli.doctor.diagnostic import Diagnostic, Level, fail, ok


async def check(file: Path) -> AsyncIterator[Diagnostic]:
    findings, entries = host_file.read(file.expanduser().absolute())
    for finding in findings:
        yield finding
    ours = entries if len(entries) == 1 else [entry for entry in entries if entry_faults.is_ours(entry)]
    if entries and not ours:
        yield fail(
            "file", f"none of its {len(entries)} entries is sql-helper's", "`sql-helper config HOST` prints one."
        )
    for entry in entries:
        if entry in ours:
            for finding in await _check_ours(entry):
                yield finding.of(entry.name)
        else:
            # Some hosts drop the whole file for one bad entry.
            for finding in entry_faults.form_faults(entry):
                yield finding._replace(level=Level.WARN).of(entry.name)


async def _check_ours(entry: host_file.HostEntry) -> list[Diagnostic]:
    form_faults = list(entry_faults.form_faults(entry))
    if any(finding.topic == "entry" for finding in form_faults):
        return form_faults
    findings = [*form_faults, *entry_faults.own_faults(entry)]
    failed_topics = {finding.topic for finding in findings if finding.level is Level.FAIL}
    if entry_faults.url(entry.fields):
        if not failed_topics:
            findings.append(ok("entry", "it is for a remote server, which was not called"))
        return findings
    if "args" in failed_topics:
        # So that a fault in the command is still found.
        entry = replace(entry, fields=entry.fields | {"args": []})
    can_start = not form_faults and failed_topics <= {"env"}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_folder:
        launch, launch_faults = launching.prepare(entry, Path(empty_folder))
        findings += [finding for finding in launch_faults if finding not in findings]
        if launch and can_start:
            findings += await handshake.check(launch, query=True)
    return findings
