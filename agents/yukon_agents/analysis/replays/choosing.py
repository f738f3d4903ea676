"""Which game to replay."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from yukon_agents.evaluation.bulk import Job, rows_of
from yukon_agents.evaluation.deal_list import DealList, named_deals
from yukon_agents.evaluation.results import Row, read_rows
from yukon_env.errors import InputError


def _most_telling(rows: Iterable[Row]) -> Row | None:
    """The first game that was lost though it could be won, or else the first."""
    first = None
    for row in rows:
        if row.get("verdict") == "won" and row.get("won") is False:
            return row
        first = first or row
    return first


def new_game(job: Job, deals: DealList) -> Row:
    if job.entrants[0].make is None:
        return next(rows_of(job, deals))
    row = _most_telling(rows_of(job, deals))
    assert row is not None
    return row


def saved_game(path: Path, deals: str | None, wanted: Mapping[str, str | None]) -> Row:
    """`wanted` gives values that the row's fields must have, where they are not None."""
    listed = None if deals is None or deals.startswith("file:") else named_deals(deals)

    def matching() -> Iterator[Row]:
        for row in read_rows(path):
            fields = {"agent": "solver", **row}
            same = (
                str(fields[key]).lower() == text.lower() for key, text in wanted.items() if text
            )
            if all(same) and (row["deal"] in listed if listed else deals in (None, row["deal"])):
                yield row

    row = _most_telling(matching())
    if row is None:
        asked = ", ".join(
            f"{key} {text}" for key, text in {"deals": deals, **wanted}.items() if text
        )
        raise InputError(f"{path} has no row{' for ' + asked if asked else ''}")
    return row
