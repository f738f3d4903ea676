"""A player's games as a dataset: one `.npz` file, or a Minari dataset."""

import dataclasses
import io
import re
import shutil
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import gymnasium
import numpy as np

from yukon_agents.evaluation.choosing import chosen_rules, deals_for
from yukon_agents.evaluation.job import Job
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_agents.players.loading import Normalizer, PlayerFinder, PlayerSource, PlayerSpec
from yukon_agents.storage.files import PathLike, replace_file, require_output, writing
from yukon_agents.support.console import progress_bar
from yukon_agents.support.extras import require_extra
from yukon_agents.support.isolation import own_random_state
from yukon_agents.support.limits import CEILING_STATES
from yukon_env import Position, PositionBatch
from yukon_env.compiled import Array
from yukon_env.deal_lists import Deals, DealSource
from yukon_env.engine import ENDS, ENV_IDS, GIVE_UP, End, HouseRules, Rules
from yukon_env.env import SolitaireEnv
from yukon_env.errors import InputError, one_of, quoted

# Format 2 adds the house rules, so a dataset that has none is written as format 1.
FORMAT = 2
# A dataset is built in memory, at about 600 bytes a step.
MAX_GAMES = 50_000


class Recording(NamedTuple):
    deal: str
    position: str
    observations: Array  # one more than there are actions, as are the masks
    masks: Array
    actions: Array
    rewards: Array
    terminations: Array
    truncations: Array
    labels: dict[str, Array]  # each as long as the observations


def _labels(start: Position, actions: list[int], masks: Array, max_states: int) -> dict[str, Array]:
    rules = dataclasses.replace(start.rules, thoughtful=True)
    position = Position(start.known_state(), rules)
    shown = [position.observation()]
    for action in actions:
        if action != GIVE_UP:
            position.play(action)
        shown.append(position.observation())
    batch = PositionBatch.from_observations(
        rules.game, np.array(shown), 0, masks=masks, mode="thoughtful", **rules.house_rules()
    )
    return {"true_observations": np.array(shown), "winning_moves": batch.winning_moves(max_states)}


def _record(
    env: SolitaireEnv, deal: str, start: Position, actions: list[int], max_states: int | None
) -> Recording:
    """With `max_states`, the solver labels each step."""
    observation, info = env.reset(options={"position": start})
    observations, rewards, terminations, truncations, infos = zip(
        *map(env.step, actions), strict=True
    )
    masks = np.array([each["action_mask"] for each in (info, *infos)])
    return Recording(
        deal,
        start.to_text(),
        np.array([observation, *observations]),
        masks,
        np.array(actions, np.int64),
        np.array(rewards, np.float32),
        np.array(terminations),
        # A game that was given up stops short of any ending.
        np.array([*truncations[:-1], not terminations[-1]]),
        _labels(start, actions, masks, max_states) if max_states else {},
    )


def _repeats(player: PlayerSpec) -> str:
    """A person is free to repeat a position."""
    return "allow" if player.recording else "mask"


@dataclass(frozen=True)
class _Recorder:
    job: Job
    reward: str
    labels: bool

    def __call__(self, chunk: Deals) -> list[Recording | None]:
        job, [player] = self.job, self.job.players
        env, starts = (
            SolitaireEnv(
                reward=self.reward, repeats=_repeats(player), illegal="raise", **job.rules.options()
            ),
            chunk.states(job.rules),
        )
        ends, lines = job.play(player, chunk, starts, None)
        return [
            _record(
                env,
                str(name),
                Position(starts[[index]], job.rules),
                lines.of(index) or [GIVE_UP],
                job.max_states if self.labels else None,
            )
            if ends[index] == End.WON
            or (not player.is_solver and (lines.lengths[index] or ends[index] < len(ENDS)))
            else None
            for index, name in enumerate(chunk)
        ]


def _write_npz(games: list[Recording], about: dict[str, Any], path: Path) -> None:
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(game, name)[: len(game.actions)] for game in games])
        for name in ("observations", "masks", "actions", "rewards", "terminations", "truncations")
    }
    for name in games[0].labels:
        arrays[name] = np.concatenate([game.labels[name][:-1] for game in games])
    arrays |= {
        "lengths": [len(game.actions) for game in games],
        "final_observations": [game.observations[-1] for game in games],
        "deals": [game.deal for game in games],
        "positions": [game.position for game in games],
    }
    content = io.BytesIO()
    np.savez_compressed(content, **arrays, **about)
    replace_file(path, content.getvalue())


def _require_new_dataset(dataset_id: str) -> None:
    require_extra("minari", "minari", "--minari")
    from minari.storage import get_dataset_path

    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v[0-9]+", dataset_id):
        raise InputError(f"{quoted(dataset_id)} is not a Minari id; write one like alaska/ppo-v0")
    if get_dataset_path(dataset_id).exists():
        raise InputError(f"the Minari dataset {dataset_id} already exists; choose another id")


def _write_minari(
    games: list[Recording], rules: Rules, about: dict[str, Any], dataset_id: str
) -> None:
    import minari
    from minari.data_collector import EpisodeBuffer
    from minari.storage import get_dataset_path

    buffers = [
        EpisodeBuffer(
            options={"position": game.position},
            observations=game.observations,
            actions=game.actions,
            rewards=game.rewards,
            terminations=game.terminations,
            truncations=game.truncations,
            infos={"action_mask": game.masks, **game.labels},
        )
        for game in games
    ]
    env = gymnasium.make(
        ENV_IDS[rules.game],
        mode=rules.mode,
        reward=about["reward"],
        repeats=about["repeats"],
        **rules.house_rules(),
    )
    if env.spec:  # With a limit in it, a recovered environment would be hidden under a wrapper.
        env.spec.max_episode_steps = None
    folder = get_dataset_path(dataset_id)
    _require_new_dataset(dataset_id)
    try:
        with warnings.catch_warnings(), writing(folder):
            warnings.filterwarnings(
                "ignore", "`.*` is set to None"
            )  # Author, address and the like.
            dataset = minari.create_dataset_from_buffers(
                dataset_id,
                buffers,
                env,
                algorithm_name=about["agent"],
                description="yukon-env games",
            )
            dataset.storage.update_metadata({"yukon_env_format": about["format"]})
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # Half a dataset would block its id.
        raise


@dataclass(frozen=True)
class Exported:
    """What `export` wrote.

    Attributes:
        games: How many games the dataset holds.
        steps: How many steps they have in all.
        skipped: Deals that are left out: the solver found no win, or a person made no move.
    """

    format: int
    game: str
    mode: str
    house_rules: HouseRules
    reward: str
    agent: str
    games: int
    steps: int
    skipped: int

    def to_dict(self) -> dict[str, Any]:
        """What `yukon export --json` prints."""
        return asdict(self)


def export(
    agent: PlayerSource = "ppo",
    *,
    game: str | None = None,
    mode: str | None = None,
    deals: DealSource | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    to: PathLike | None = None,
    minari: str | None = None,
    reward: str = "win",
    labels: bool = False,
    seed: int = 0,
    effort: int | None = None,
    max_states: int = CEILING_STATES,
    allow_pickle: bool = False,
    allow_import: bool = False,
    normalizer: Normalizer = None,
    include_helped: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    **house_rules: Unpack[HouseRules],
) -> Exported:
    """Save a player's games with their observations, masks, actions and rewards.

    The arguments that are not listed here are those of `evaluate`.

    Args:
        agent: Any one player, or `"solver"`, which gives only the games that it wins.
        deals: At most 50,000, as the dataset is built in memory.
        to: A `.npz` file to write.
        minari: In place of `to`, the id of a new Minari dataset, such as `"alaska/ppo-v0"`.
        reward: `win` or `progress`.
        labels: Add the true position at each step, and the moves that keep the deal winnable.
            Both see every card. `max_states` is the solver's limit for each move.
    """
    rules, deals = chosen_rules(agent, deals, count, game, mode, **house_rules)
    reward = one_of("reward", reward, ("win", "progress"))
    finder = PlayerFinder(rules, effort, allow_pickle, allow_import, normalizer, include_helped)
    job = Job(rules, max_states, [finder.find(agent)], seed)
    listed, where = (
        deals_for(job.players, rules, deals, file, count),
        Workers(workers, cluster).suited_to(job.players),
    )
    if (to is None) == (minari is None):
        raise InputError("give either --to FILE.npz or --minari ID")
    if len(listed) > MAX_GAMES:
        raise InputError(f"a dataset holds at most {MAX_GAMES:,} games; use --count")
    path = None if to is None else require_output(to, ".npz")
    if minari is not None:
        _require_new_dataset(minari)

    recordings: list[Recording | None] = []
    with own_random_state(), progress_bar(f"Playing {rules.game}") as show:
        for part in map_chunks(_Recorder(job, reward, labels), listed, 0, where, job.chunk_size):
            recordings += part
            show(len(recordings) / len(listed), f"{len(recordings):,} deals")
    games = [recording for recording in recordings if recording]
    if not games:
        raise InputError(
            "there is no game to export: the solver won none, or all were given up at once"
        )
    version, name = FORMAT if rules.house_rules() else 1, job.players[0].name
    about = {"format": version, **rules.options(), "reward": reward, "agent": name}
    about["repeats"] = _repeats(job.players[0])
    if path:
        _write_npz(games, about, path)
    else:
        _write_minari(games, rules, about, str(minari))
    counts = len(games), sum(len(one.actions) for one in games), len(listed) - len(games)
    return Exported(version, rules.game, rules.mode, rules.house_rules(), reward, name, *counts)
