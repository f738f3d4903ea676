"""A player's games as a dataset: one `.npz` file, or a Minari dataset."""

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from yukon_agents.evaluation.bulk import Job
from yukon_agents.evaluation.deal_list import Chunk, DealList
from yukon_agents.evaluation.workers import Workers, map_chunks
from yukon_agents.storage.files import replace_file, require_output
from yukon_agents.support.console import progress_bar
from yukon_agents.support.extras import require_extra
from yukon_env.compiled.jit import Array
from yukon_env.engine.cards import GIVE_UP
from yukon_env.engine.games import ENV_IDS
from yukon_env.envs.single import SolitaireEnv
from yukon_env.errors import InputError, quoted
from yukon_env.text.notation import layout_of

FORMAT = 1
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


def _record(env: SolitaireEnv, deal: str, position: str, actions: list[int]) -> Recording:
    observation, info = env.reset(options={"position": position})
    observations, rewards, terminations, truncations, infos = zip(
        *map(env.step, actions), strict=True
    )
    return Recording(
        deal,
        position,
        np.array([observation, *observations]),
        np.array([each["action_mask"] for each in (info, *infos)]),
        np.array(actions, np.int64),
        np.array(rewards, np.float32),
        np.array(terminations),
        np.array(truncations),
    )


@dataclass(frozen=True)
class _Recorder:
    job: Job
    reward: str

    def __call__(self, chunk: Chunk) -> list[Recording | None]:
        job = self.job
        env, starts = (
            SolitaireEnv(job.game, job.mode, self.reward),
            chunk.states(job.game, job.mode),
        )
        games = job.play(job.entrants[0], chunk, starts, None)
        return [
            _record(env, str(name), layout_of(start).text(), actions or [GIVE_UP])
            if end == "won" or job.entrants[0].make
            else None
            for name, start, end, actions in zip(chunk.names(), starts, *games, strict=True)
        ]


def _write_npz(games: list[Recording], about: dict[str, Any], path: Path) -> None:
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(game, name)[: len(game.actions)] for game in games])
        for name in ("observations", "masks", "actions", "rewards", "terminations", "truncations")
    }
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


def _write_minari(games: list[Recording], about: dict[str, Any], dataset_id: str) -> None:
    import minari
    from minari.data_collector import EpisodeBuffer

    buffers = [
        EpisodeBuffer(
            options={"position": game.position},
            observations=game.observations,
            actions=game.actions,
            rewards=game.rewards,
            terminations=game.terminations,
            truncations=game.truncations,
            infos={"action_mask": game.masks},
        )
        for game in games
    ]
    env = gymnasium.make(ENV_IDS[about["game"]], mode=about["mode"], reward=about["reward"])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`.*` is set to None")  # Author, address and the like.
        dataset = minari.create_dataset_from_buffers(
            dataset_id, buffers, env, algorithm_name=about["agent"], description="yukon-env games"
        )
    dataset.storage.update_metadata({"yukon_env_format": FORMAT})


def export_games(
    job: Job, deals: DealList, reward: str, workers: Workers, path: Path | None, minari: str | None
) -> dict[str, Any]:
    if (path is None) == (minari is None):
        raise InputError("give either --to FILE.npz or --minari ID")
    if len(deals) > MAX_GAMES:
        raise InputError(f"a dataset holds at most {MAX_GAMES:,} games; use --count")
    if path:
        require_output(path, ".npz")
    else:
        _require_new_dataset(str(minari))
    recordings: list[Recording | None] = []
    with progress_bar(f"Playing {job.game}") as show:
        for part in map_chunks(_Recorder(job, reward), deals, 0, workers):
            recordings += part
            show(len(recordings) / len(deals), f"{len(recordings):,} deals")
    games = [game for game in recordings if game]
    if not games:
        raise InputError("the solver won none of these deals, so there is no game to export")
    about = {"format": FORMAT, "game": job.game, "mode": job.mode, "reward": reward.lower()}
    about["agent"] = job.entrants[0].name
    if path:
        _write_npz(games, about, path)
    else:
        _write_minari(games, about, str(minari))
    steps = sum(len(game.actions) for game in games)
    return about | {"games": len(games), "steps": steps, "skipped": len(deals) - len(games)}
