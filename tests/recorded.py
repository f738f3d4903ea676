"""What no change may alter, worked out through public names alone.

`fixtures/recorded-0.3.json` is this script's output at release 0.3.
"""

import functools
import hashlib
import itertools
import json
import tempfile
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np

import yukon_agents as agents
from yukon_env import Position, PositionBatch

FIXTURES = Path(__file__).parent / "fixtures"
GAMES = ("russian", "alaska", "yukon")
OPTIONS = {
    "standard": {},
    "thoughtful": {"mode": "thoughtful"},
    "house": {"empty_column": "any", "foundation_returns": True, "face_down": 3},
}
ENV_OPTIONS = OPTIONS | {
    "open": {"mode": "open", "repeats": "allow", "max_episode_steps": 40},
    "pool": {"deals": "5:9,pysol:1:4,sealed:key:0:3", "autoreset_mode": "same_step"},
}


def digest(arrays):
    content = b"".join(f"{each.dtype}{each.shape}".encode() + each.tobytes() for each in arrays)
    return hashlib.sha256(content).hexdigest()[:16]


def some_legal(masks, step):
    return (masks * (1 + np.arange(417) * (step + 7) % 419)).argmax(1)


def make_vec(game, count, **options):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return gym.make_vec(f"{game.title()}Solitaire-v0", count, **options)


def shown(game, count, **rules):
    """Observations and masks, from 0 to 29 moves into their games."""
    envs, seen = make_vec(game, count, **rules), []
    observations, info = envs.reset(seed=0)
    for step in range(30):
        seen.append((observations, info["action_mask"]))
        observations, *_, info = envs.step(some_legal(info["action_mask"], step))
    rows = [(seen[7 * row % 30], row) for row in range(count)]
    return [np.array([step[part][row] for step, row in rows]) for part in range(2)]


def steps(game, options):
    envs, seen = make_vec(game, 32, reward="progress", **ENV_OPTIONS[options]), []
    info = envs.reset(seed=3)[1]
    for step in range(300):
        *outputs, info = envs.step(some_legal(info["action_mask"], step))
        seen += [
            *outputs,
            info["action_mask"],
            *([info["final_obs"]] if "final_obs" in info else []),
        ]
    return digest(seen)


def determinisations(game, options):
    observations, masks = shown(game, 64, **OPTIONS[options])
    batch = PositionBatch.from_observations(game, observations, 5, masks=masks, **OPTIONS[options])
    children, rows = batch.outcomes(some_legal(masks, 0))
    return digest([batch.keys, children.keys, children.action_masks(), rows])


def inputs(source, game, options):
    network = agents.load_network(source, game, **OPTIONS[options])
    arrays = network.inputs(*shown(game, 200, **OPTIONS[options]))
    return {name: digest([array]) for name, array in arrays.items()}


def predictions(source, game, **rules):
    observations, masks = shown(game, 4, **rules)
    network = agents.load_network(source, game, allow_import=True, **rules)
    chances, values = network.predict(observations, masks)
    return [round(float(each), 6) for each in (*chances[masks != 0], *np.nan_to_num(values))]


def games(player, game, options):
    with tempfile.TemporaryDirectory() as folder:
        out, count = Path(folder, "rows.jsonl"), 4 if player.startswith("planner") else 24
        given = {"game": game, "deals": range(count), "max_states": 2000, **OPTIONS[options]}
        agents.evaluate(player, out=out, workers=1, **given)
        rows = [json.loads(line) for line in out.read_text().splitlines()]
    return digest([np.array([" ".join([row["end"], *row["moves"]]) for row in rows])])


def model_moves(file):
    normalizer = file.with_suffix(".pkl")
    player = agents.load_player(
        file, "alaska", allow_pickle=True, normalizer=normalizer if normalizer.exists() else None
    )
    return player.act(*shown("alaska", 24), np.arange(24)).tolist()


def resampled(game):
    return str(Position.from_observation(game, Position.deal(game, 1).observation(), 9))


def _measures():
    for game, options in itertools.product(GAMES, ENV_OPTIONS):
        yield f"steps {game} {options}", steps, game, options
    for game, options in itertools.product(GAMES, OPTIONS):
        yield f"determinisations {game} {options}", determinisations, game, options
        for kind in ("moves", "flat", "graph", "hybrid"):
            source = FIXTURES / "sweep-format-3" / f"{kind}-policy={kind}-seed-0"
            yield f"inputs {kind} {game} {options}", inputs, source, game, options
        for player in ("random", "greedy", "search", "ppo-0.3", "ppo-graph-0.3", "planner-0.3"):
            yield f"games {player} {game} {options}", games, player, game, options
    for game in GAMES:
        yield f"resampled {game}", resampled, game
        for player in ("solver", "ppo-0.2", "planner-0.2"):
            yield f"games {player} {game} standard", games, player, game, "standard"
        for name, release, empty in itertools.product(
            ("ppo", "ppo-graph", "planner"), ("0.2", "0.3"), ("kings", "any")
        ):
            measure = functools.partial(predictions, empty_column=empty)
            yield f"predictions {name}-{release} {game} {empty}", measure, f"{name}-{release}", game
    for file in sorted(FIXTURES.glob("**/[bl]*st.safetensors")):
        yield f"predictions {file.relative_to(FIXTURES).as_posix()}", predictions, file, "alaska"
    for file in sorted(FIXTURES.glob("models-0.3/*.zip")):
        yield f"moves {file.name}", model_moves, file


MEASURES = {name: functools.partial(*call) for name, *call in _measures()}

if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(measure())}" for name, measure in MEASURES.items()]
    print("{\n" + ",\n".join(lines) + "\n}")
