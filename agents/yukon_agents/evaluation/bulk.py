"""Running a job over a list of deals, with progress, and with rows that stream to a file."""

import contextlib
from pathlib import Path

from yukon_agents.evaluation.job import ChunkRunner, Job, Outcomes
from yukon_agents.evaluation.stored import StoredRows
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_agents.storage.files import require_writable, sole_use
from yukon_agents.storage.results import appending
from yukon_agents.support.console import progress_bar, say
from yukon_agents.support.isolation import own_random_state
from yukon_env.deal_lists import DealList
from yukon_env.errors import WorkError


def run_job(job: Job, deals: DealList, workers: Workers, out: Path | None = None) -> Outcomes:
    workers = workers.suited_to(job.players)
    parts, append = [Outcomes.blank(len(job.players), 0)], None
    with contextlib.ExitStack() as stack:
        stack.enter_context(own_random_state())
        if out:
            require_writable(out)
            stack.enter_context(sole_use(out, out.with_name(f".{out.name}.lock")))
            parts = [StoredRows(out, job, deals).reuse()]
            append = stack.enter_context(appending(out))
        done, label = len(parts[0].verdicts), "Playing" if job.players else "Solving"
        show = stack.enter_context(progress_bar(f"{label} {job.rules.game}", done / len(deals)))
        runner = ChunkRunner(job, job.digest(deals) if out else None)
        chunks = map_chunks(runner, deals, done, workers, job.chunk_size)
        try:
            for part, lines in stack.enter_context(contextlib.closing(chunks)):
                if append:
                    append(lines)
                parts.append(part)
                done += len(part.verdicts)
                show(done / len(deals), f"{done:,} of {len(deals):,} deals")
        except (KeyboardInterrupt, WorkError, MemoryError):
            if out:
                say(f"Stopped. The same command carries on with {out}.")
            raise
    return Outcomes.joined(parts)
