"""Running a job over a list of deals, with progress, and with rows that stream to a file."""

import contextlib
import functools
import sys
from collections.abc import Callable
from pathlib import Path

from yukon_agents.evaluation.job import Job, Known, Outcomes
from yukon_agents.evaluation.runner import ChunkRunner
from yukon_agents.evaluation.stored import StoredRows
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_agents.storage.files import require_writable, sole_use
from yukon_agents.storage.results import append_lines
from yukon_agents.support.console import progress_bar, say
from yukon_agents.support.isolation import own_random_state
from yukon_env.deal_lists import Deals
from yukon_env.errors import WorkError


def _within(known: Known, start: int, stop: int) -> tuple[int, Known]:
    deals = range(start, stop)
    return start, [
        {n - start: games[n] for n in deals if n in games} if games else {} for games in known
    ]


def _outcomes(
    job: Job, deals: Deals, workers: Workers, out: Path | None, first: Outcomes, known: Known
) -> Outcomes:
    parts, done, label = [first], len(first.verdicts), "Playing" if job.players else "Solving"
    users, ended = sum(player.is_users for player in job.players), 0

    def save_here(row: bytes) -> None:
        nonlocal ended
        if out:
            append_lines(out, row)
        ended += 1
        reached = min(done + ended // users, len(deals))
        show(reached / len(deals), f"{reached:,} of {len(deals):,} deals")

    save: Callable[[bytes], None] | None = None
    if workers.local_count() == 1 and not workers.cluster:
        save = save_here
    elif out and not workers.cluster and sys.platform != "win32":  # There appends can collide.
        save = functools.partial(append_lines, out)
    runner = ChunkRunner(job, job.settings(deals) if out else None, save)
    chunks = map_chunks(
        runner, deals, done, workers, job.chunk_size, functools.partial(_within, known)
    )
    with (
        progress_bar(f"{label} {job.rules.game}", done / len(deals)) as show,
        contextlib.closing(chunks),
    ):
        for part, lines in chunks:
            if out and lines:
                append_lines(out, lines)
            parts.append(part)
            done, ended = done + len(part.verdicts), 0
            show(done / len(deals), f"{done:,} of {len(deals):,} deals")
    return Outcomes.joined(parts)


def run_job(
    job: Job, deals: Deals, workers: Workers, out: Path | None = None, known: Known | None = None
) -> Outcomes:
    workers = workers.suited_to(job.players)
    with own_random_state():
        if out is None:
            first = Outcomes.blank(len(job.players), 0, bool(job.luck))
            return _outcomes(job, deals, workers, None, first, known or [{} for _ in job.players])
        require_writable(out)
        with sole_use(out, out.with_name(f".{out.name}.lock")):
            stored = StoredRows(out, job, deals)
            first, known = stored.reuse()
            try:
                outcomes = _outcomes(job, deals, workers, out, first, known)
            except (KeyboardInterrupt, WorkError, MemoryError):
                say(f"Stopped. The same command carries on with {out}.")
                raise
            if not stored.was_finished and (any(known) or any(p.is_users for p in job.players)):
                stored.put_in_order()
            return outcomes
