"""Follows each wait for a lock down to whoever is not waiting."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sql_helper.features.health import sessions, wording
from sql_helper.features.health.probe import Probe, Results
from sql_helper.results.findings import Finding, Severity
from sql_helper.sql import quote
from sql_helper.text.wording import count, duration

_MOST_ROOTS = 20

Holder = int | str
"""A pid, or the name of a prepared transaction."""


@dataclass(frozen=True)
class _Chain:
    root: Holder
    waiters: Mapping[Holder, Holder]
    """Each with whom it waits for, nearest to the root first. In a cycle, the root is one of them."""


async def chains(probe: Probe) -> Results:
    rows = await probe.rows("lock_waits")
    if not rows:
        return
    activity: dict[Any, Any] = {row["pid"]: row for row in await probe.rows("activity")}
    prepared = {row["gid"]: row for row in await probe.rows("prepared")}
    waits = {}
    for row in rows:
        # pg_blocking_pids names a parallel query by its leader.
        leader = activity.get(row["pid"], {}).get("leader_pid")
        waits[leader or row["pid"]] = row
    blockers = {pid: [*filter(None, row["blockers"]), *row["prepared"]] for pid, row in waits.items()}
    found = sorted(_chains(blockers), key=lambda chain: -len(chain.waiters))
    for chain in found[: wording.SHOWN]:
        yield _finding(chain, waits, activity, prepared, probe.thresholds.lock_wait_seconds)
    rest = found[wording.SHOWN :]
    if rest:
        title = f"{count(len(rest), 'more root blocker')}, with no more waiters each than those above"
        yield Finding(Severity.NOTE, title, wording.first_names([_label(chain.root) for chain in rest], _MOST_ROOTS))
    involved = [holder for chain in found for holder in (chain.root, *chain.waiters)]
    if any(activity.get(holder, {}).get("hidden") for holder in involved):
        yield probe.needs_statistics_role(sessions.HIDDEN)


def _chains(blockers: Mapping[Holder, Sequence[Holder]]) -> Iterator[_Chain]:
    blocks = defaultdict(list)
    for waiter, holders in blockers.items():
        for holder in holders:
            blocks[holder].append(waiter)

    def behind(root: Holder) -> _Chain:
        waiters, queue = {}, [root]
        for holder in queue:
            for waiter in blocks.get(holder, ()):
                if waiter not in waiters:
                    waiters[waiter] = holder
                    queue.append(waiter)
        return _Chain(root, waiters)

    explained: set[Holder] = set()
    for holder in blocks:
        if not blockers.get(holder):
            chain = behind(holder)
            yield chain
            explained.update(chain.waiters)
    # Whoever is left waits in or behind a cycle. Follow its blockers until one comes up again.
    for waiter, holders in blockers.items():
        if holders and waiter not in explained:
            passed = set()
            while waiter not in passed:
                passed.add(waiter)
                waiter = blockers[waiter][0]
            chain = behind(waiter)
            yield chain
            explained.update(chain.waiters)


def _finding(
    chain: _Chain, waits: Mapping[Any, Any], activity: Mapping[Any, Any], prepared: Mapping[Any, Any], patience: float
) -> Finding:
    def waiter_line(pid: Holder) -> str:
        wait, row = waits[pid], activity.get(pid)
        sql = f": {wording.statement(row['sql'])}" if row and row["sql"] and not row["hidden"] else ""
        since = f"{duration(wait['seconds'])} behind {_label(chain.waiters[pid])}"
        return f"pid {pid} has waited {since} for {_wanted(wait)}{sql}"

    root, row = chain.root, activity.get(chain.root)
    longest = max(waits[pid]["seconds"] for pid in chain.waiters)
    title = f"{_label(root)} blocks {count(len(chain.waiters), 'session')}, for up to {duration(longest)}"
    if isinstance(root, str):
        described = sessions.prepared_line(prepared[root]) if root in prepared else _label(root)
        fix = sessions.end_prepared(root)
    else:
        described = wording.session(row) if row else _label(root)
        fix = _how_to_end(root, row, advisory=any(waits[pid]["locktype"] == "advisory" for pid in chain.waiters))
    evidence = [f"root blocker: {described}", *wording.first_lines(list(chain.waiters), waiter_line)]
    if root in chain.waiters:
        title = f"deadlock: {len(chain.waiters)} sessions wait in or behind a cycle, until deadlock_timeout ends one"
        return Finding(Severity.CRITICAL, title, "\n".join(evidence), fix)
    if longest >= patience:
        severity = Severity.CRITICAL
    elif row and row["state"] == "active":
        severity = Severity.NOTE  # short waits behind a statement that is at work are normal
    else:
        severity = Severity.WARNING
    return Finding(severity, title, "\n".join(evidence), fix)


def _how_to_end(pid: int, row: Any, *, advisory: bool) -> str:
    if row and row["kind"] == "startup":
        return "This standby is replaying a lock: end the transaction that holds it on the primary."
    if row and row["kind"] == "autovacuum worker" and row["sql"].endswith("(to prevent wraparound)"):
        return "Let this vacuum finish, as it would start again at once, and cancel the first waiter instead."
    # Cancelling does nothing to an idle session, and does not free a session's advisory locks.
    if row and row["state"] == "active" and not advisory:
        return f"SELECT pg_cancel_backend({pid}); -- if the lock stays: SELECT pg_terminate_backend({pid});"
    return f"SELECT pg_terminate_backend({pid}); -- rolls back its transaction"


def _wanted(wait: Any) -> str:
    table = wait["name"] and wording.name(wait)
    if wait["locktype"] in ("transactionid", "tuple"):
        return f"a row of {table}" if table else "a row or key"
    if wait["locktype"] == "virtualxid":
        return "that transaction to end"
    return f"{wait['mode']} on {table}" if table else f"{wait['mode']} ({wait['locktype']})"


def _label(holder: Holder) -> str:
    return f"prepared transaction {quote.shown(holder)}" if isinstance(holder, str) else f"pid {holder}"
