"""Checks a host's file: the form of every entry, and then ours by starting it."""

import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path

from sql_helper.cli.doctor import entry, handshake, host_file, launching
from sql_helper.cli.doctor.diagnostic import Diagnostic, Level, fail, ok


async def check(file: Path) -> AsyncIterator[Diagnostic]:
    findings, listed = host_file.read(file.expanduser().absolute())
    for finding in findings:
        yield finding
    ours = listed if len(listed) == 1 else [one for one in listed if entry.is_ours(one)]
    if listed and not ours:
        yield fail("file", f"none of its {len(listed)} entries is sql-helper's", "`sql-helper config HOST` prints one.")
    for one in listed:
        if one in ours:
            for finding in await _check_ours(one):
                yield finding.of(one.name)
        else:
            # Some hosts drop the whole file for one bad entry.
            for finding in entry.form_faults(one):
                yield finding._replace(level=Level.WARN).of(one.name)


async def _check_ours(listed: host_file.Listed) -> list[Diagnostic]:
    form = list(entry.form_faults(listed))
    if any(finding.topic == "entry" for finding in form):
        return form
    findings = form + list(entry.own_faults(listed))
    faulty = {finding.topic for finding in findings if finding.level is Level.FAIL}
    if entry.url(listed.fields):
        return findings if faulty else [*findings, ok("entry", "it is for a remote server, which was not called")]
    # A fault in args does not hide one in the command.
    fields = listed.fields | ({"args": []} if "args" in faulty else {})
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as anywhere:
        launch, located = launching.prepare(replace(listed, fields=fields), Path(anywhere))
        findings += [finding for finding in located if finding not in findings]
        if launch and not form and faulty <= {"env"}:
            findings += await handshake.check(launch, query=True)
    return findings
