"""`TextPlayer`: a player from a function of a prompt to a reply."""

import copy
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent import futures
from typing import Self

import numpy as np

from yukon_agents.players.outside import counted
from yukon_env.compiled import Array
from yukon_env.encodings import read_games
from yukon_env.engine import GIVE_UP, Rules, layout_of
from yukon_env.errors import InputError, quoted, whole_number
from yukon_env.text import instructions, question, read_reply

NO_MOVE = -1


class TextPlayer:
    """A player that is asked for each move in words, such as a language model.

    Each prompt stands alone: it has the rules, the table, and a line such as
    `Legal moves: 8S>7, AS>F`. The last move in the reply is played. Unless `evaluate` is told
    otherwise, a game with no usable reply is lost as `illegal`, and no stored game is played again.
    Its rows count its `calls`, and the `bad_replies` among them.

    Args:
        ask: From a prompt to the reply. To add counters, it may return the reply with a dict, such
            as `(reply, {"tokens": 120})`.
        concurrency: How many games are under way, each in a thread that calls `ask`.
        retries: How often to ask again for one move, saying what was wrong.
        keep_replies: Save every reply in the game's row. A replay shows them.

    Example:
        ```python
        player = agents.TextPlayer(lambda prompt: my_model(prompt), concurrency=8)
        agents.evaluate({"model": player}, game="alaska", count=100, luck=True, out="model.jsonl")
        ```
    """

    def __init__(
        self,
        ask: Callable[[str], str | tuple[str, Mapping[str, float]] | None],
        concurrency: int = 1,
        retries: int = 2,
        *,
        keep_replies: bool = False,
    ) -> None:
        if not callable(ask):
            raise InputError(f"ask must be a function of a prompt, not {quoted(ask)}")
        self.ask, self.keep_replies = ask, keep_replies
        self.concurrency = whole_number("concurrency", concurrency, 1, 1024)
        self.retries = whole_number("retries", retries, 0, 100)
        self._rules: Rules | None = None
        self._stopped: threading.Event | None = None
        self.reset()

    def under(self, rules: Rules, stopped: threading.Event | None = None) -> Self:
        """A copy that knows its rules, and makes no call once `stopped` is set."""
        player = copy.copy(self)
        vars(player).update(_rules=rules, _stopped=stopped)
        player.reset()
        return player

    def reset(self, games: int = 1, seed: int = 0) -> None:
        """Forget the counters and the replies, as new games begin."""
        self._counters = [Counter[str](calls=0, bad_replies=0) for _ in range(games)]
        self._replies: list[list[list[str]]] = [[] for _ in range(games)]

    def counters(self, game: int) -> Mapping[str, float]:
        """The totals of one game so far."""
        return self._counters[game]

    def replies(self, game: int) -> list[list[str]]:
        """For each position of a game, the replies to it. Empty unless they are kept."""
        return self._replies[game] if self.keep_replies else []

    def _choose(self, rules: Rules, state: np.void, slots: Array, game: int) -> int:
        layout, offered = layout_of(state), sorted(set(slots.tolist()) - {GIVE_UP})
        if not offered:
            return GIVE_UP
        counters, complaint = self._counters[game], ""
        self._replies[game].append(replies := [])
        for _ in range(1 + self.retries):
            if self._stopped and self._stopped.is_set():
                raise futures.CancelledError
            prompt = instructions(rules) + question(rules, layout, offered, complaint)
            reply = counted(self.ask(prompt), counters)
            if not isinstance(reply, str | None):  # Servers give None for an empty reply.
                raise InputError(f"ask must return the reply as text, not {quoted(reply)}")
            counters["calls"] += 1
            replies += [reply or ""] * self.keep_replies
            try:
                return read_reply(reply, rules, layout, offered)
            except InputError as error:
                complaint = str(error)
                counters["bad_replies"] += 1
        return NO_MOVE

    def act(self, observations: Array, masks: Array, games: Array) -> Array:
        """An action for each row, as in `Player.act`: 416 to resign, or -1 for no usable reply."""
        if self._rules is None:
            raise InputError("a TextPlayer needs a game: pass it to evaluate or to load_player")
        batch = read_games(self._rules, observations, masks)
        rows = (
            [self._rules] * batch.size,
            batch.states,
            map(batch.moves, range(batch.size)),
            games,
        )
        if min(self.concurrency, len(games)) <= 1:
            return np.array(list(map(self._choose, *rows)), np.int64)
        with futures.ThreadPoolExecutor(self.concurrency) as pool:
            return np.array(list(pool.map(self._choose, *rows)), np.int64)
