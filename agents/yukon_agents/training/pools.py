"""A run's own lists of deals: keeping held-out deals out of them, and storing them."""

import hashlib
from numbers import Number
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from yukon_agents.storage.results import as_lines
from yukon_agents.storage.settings import parsed
from yukon_env.deal_lists import Deals, deal_list
from yukon_env.engine import DEAL_SETS, PACKED_SIZE, Layout, numbered_states, rules_of
from yukon_env.errors import InputError
from yukon_env.text import names_deals, one_line

# Each setting that can list deals, with the held-out deals that it may not hold.
POOLS = {"deals": ("validation", "test"), "validation_deals": ("test",)}
_LONGEST_NAME = 200
_AT_ONCE = 2**16
_FACE_UP = rules_of("russian", "open")  # With no card face down, a key names the layout alone.


class StoredDeals(NamedTuple):
    deals: Deals
    name: str  # for the setting: the deals' own name, or that of a file in the run
    content: bytes | None  # of that file


def _refusal(deal_set: str) -> InputError:
    return InputError(
        f"steering training by `{deal_set}` deals is refused, as it would spoil their scores"
    )


def _require_unseen(deals: Deals, sets: tuple[str, ...]) -> None:
    forbidden = {name: DEAL_SETS[name] for name in sets}
    for name, held_out in forbidden.items():
        for kind, numbers, _ in deals.spans:
            if kind == "own" and numbers.start < held_out.stop and held_out.start < numbers.stop:
                raise _refusal(name)
    if not any(span.is_given for span in deals.spans):
        return
    # A position has no number, but may still be the opening of a held-out deal.
    chunks = (chunk for chunk in deals.chunks(_AT_ONCE) if chunk.packed())
    keys = np.unique(np.concatenate([chunk.states(_FACE_UP)["key"] for chunk in chunks]))
    for name, held_out in forbidden.items():
        for start in range(0, len(held_out), _AT_ONCE):
            dealt = numbered_states(_FACE_UP, held_out[start : start + _AT_ONCE])["key"]
            if (keys.take(np.searchsorted(keys, dealt), mode="clip") == dealt).any():
                raise _refusal(name)


def _rows(deals: Deals) -> bytes:
    """A row for each position, and one for each run of named deals."""
    rows: list[dict[str, object]] = []
    packed, offset = deals.packed(), 0
    for span in deals.spans:
        if not span.is_given:
            rows.append({"deal": span.as_asked()})
            continue
        for number in span.numbers:
            layout, offset = (
                Layout.unpack(packed[offset : offset + PACKED_SIZE]),
                offset + PACKED_SIZE,
            )
            rows.append({"deal": span.name(number), "position": one_line(layout), "as_dealt": True})
    return as_lines({"format": 2, **row} for row in rows)


def stored_deals(setting: str, source: Any, folder: Path | None) -> StoredDeals | None:
    """None if the setting lists no deals. A file that it names is looked for in any `folder`."""
    is_count = setting == "validation_deals" and isinstance(source, Number)
    if isinstance(source, str) or is_count:
        source = parsed({setting: source})[setting]
        if not isinstance(source, str):
            return None
        source = folder / source if folder and not names_deals(source) else source
    elif source is None:
        return None
    deals = deal_list(source)
    _require_unseen(deals, POOLS[setting])
    if isinstance(source, str) and names_deals(source) and len(source) <= _LONGEST_NAME:
        return StoredDeals(deals, source.strip(), None)
    content = _rows(deals)
    return StoredDeals(deals, f"deals-{hashlib.sha256(content).hexdigest()[:12]}.jsonl", content)
