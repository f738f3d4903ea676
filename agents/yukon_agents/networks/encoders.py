"""From positions to the named arrays that a torch module takes. docs/networks.md defines each."""

from collections.abc import Callable
from functools import partial

import numpy as np

from yukon_agents.storage.checkpoint import Arrays
from yukon_env.compiled import Array
from yukon_env.encodings import Views, describe_moves, encode
from yukon_env.engine import CARDS, Rules

NO_ACTION = -1
_BY_SLOT = ("actions", "features", "move_cards", "move_kinds")
_NUMBERS = ("observations", "features", "outlook")


def _by_slot(views: Views, rows: Array) -> Array:
    """From a row for each offered move to (positions, slots, ...)."""
    table = np.zeros((*views.offered.shape, *rows.shape[1:]), rows.dtype)
    table[views.in_use()] = rows
    return table


def _whole(encoding: str, rules: Rules, views: Views) -> Arrays:
    shown = encode(encoding, views)
    return {"observations": shown.inputs, "masks": shown.masks}


def _move_features(rules: Rules, views: Views) -> Arrays:
    return {"features": describe_moves(views)}


def _graph(rules: Rules, views: Views) -> Arrays:
    from yukon_agents.networks.graph.passes import KIND, TABLES, read_graph

    _, cards, moves = read_graph(rules, views)
    moves = _by_slot(views, moves)
    return {
        "card_indexes": cards[..., :TABLES],
        "card_links": cards[..., TABLES + 1 :],
        "move_cards": moves[..., :KIND],
        "move_kinds": moves[..., KIND],
    }


def _hybrid(rules: Rules, views: Views) -> Arrays:
    from yukon_agents.networks.hybrid.passes import FEATURES, read_hybrid, records

    _, positions, moves = read_hybrid(views)
    read, moves = records(positions), _by_slot(views, moves)
    return {
        "card_indexes": read["indexes"],
        "card_links": read["links"],
        "card_groups": read["groups"],
        "in_play": np.arange(CARDS) < read["rows"],
        "group_indexes": read["group_indexes"],
        "outlook": read["outlook"],
        "features": moves[..., :FEATURES],
        "move_cards": moves[..., FEATURES:],
    }


ENCODERS: dict[str, Callable[[Rules, Views], Arrays]] = {
    "observation": partial(_whole, "observation"),
    "one_hot": partial(_whole, "one_hot"),
    "move_features": _move_features,
    "graph": _graph,
    "hybrid": _hybrid,
}


def encoded(encoder: str, rules: Rules, views: Views) -> Arrays:
    """In small types, for keeping. `actions` has the action in each slot, or `NO_ACTION`."""
    actions = np.where(views.in_use(), views.offered, NO_ACTION)
    return ENCODERS[encoder](rules, views) | {"actions": actions}


def trimmed(arrays: Arrays) -> Arrays:
    """Without the slots that no position uses."""
    slots = np.count_nonzero((arrays["actions"] != NO_ACTION).any(axis=0))
    return {name: each[:, :slots] if name in _BY_SLOT else each for name, each in arrays.items()}


def module_inputs(arrays: Arrays) -> Arrays:
    """In the types that torch works with. A module that gets `masks` needs no `actions`."""
    return {
        name: array.astype(
            np.float32 if name in _NUMBERS else np.bool_ if array.dtype == np.bool_ else np.int64,
            order="C",
        )
        for name, array in arrays.items()
        if name != "actions" or "masks" not in arrays
    }
