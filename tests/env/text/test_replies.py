import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import GAMES, ONE_MOVE_LEFT, make, stuck_deal

from yukon_env import InputError, Position
from yukon_env.text import MOVE_NAMES, parse_move, read_reply
from yukon_env.wrappers import Text

OPENING = Position.deal("alaska", 0)


def read(reply):
    offered = list(map(parse_move, OPENING.legal_moves()))
    action = read_reply(reply, OPENING.rules, OPENING.layout(), offered)
    return MOVE_NAMES[action] if action < len(MOVE_NAMES) else "resign"


def offered(prompt):
    [line] = [line for line in prompt.splitlines() if line.startswith("Legal moves: ")]
    return line.removeprefix("Legal moves: ").split(", ")


@pytest.mark.parametrize(
    "reply",
    [
        "8S>7",
        "8♠ to column 7",
        "8♠️ → 7",
        "**8s>7**",
        "__8S > 7__.",
        r"\boxed{8S>7}",
        r"$\boxed{\text{8S}\to 7}$",
        "`8S->7`",
        "8S&gt;7",
        "８Ｓ＞７",  # noqa: RUF001
        '{"move": "8S>7"}',
        "<answer>8S>7</answer>",
        "I move the eight of spades onto column 7, as to 3 other moves there are doubts.",
        "KC>F is tempting, and I could resign.\nBut no.\n\nFinal answer: 8S>7\n",
    ],
)
def test_a_move_is_read_however_it_is_written(reply):
    assert read(reply) == "8S>7"


@pytest.mark.parametrize(
    "reply", ["resign", "8S>7 is hopeless.\n**Resign.**", "I give up!", "My answer: resign"]
)
def test_a_last_line_can_resign(reply):
    assert read(reply) == "resign"


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("", "no move"),
        (None, "no move"),
        ("I will never resign", "no move"),
        ('To give up, answer "resign" and nothing else.', "no move"),
        ("18S>7", "no move"),
        ("8S>77", "from 1 to 7"),
        ("8S>7, or rather 8S>1", "8S does not go on KC"),
        ("8S to the empty column", "no column is empty"),
    ],
)
def test_a_reply_with_no_move_on_offer_is_told_why(reply, cause):
    with pytest.raises(InputError, match=cause):
        read(reply)


@pytest.mark.parametrize("game", GAMES)
def test_the_wrapper_plays_the_same_game_as_the_environment(game):
    plain, text = make(game), Text(make(game))
    (_, info), (prompt, _) = plain.reset(seed=3), text.reset(seed=3)
    assert Position.deal(game, 3).rules.in_words() in prompt
    while "end" not in info:
        moves = offered(prompt)
        assert moves == [MOVE_NAMES[n] for n in info["action_mask"].nonzero()[0]]
        _, *expected, info = plain.step(parse_move(moves[-1]))
        prompt, *got, _ = text.step(f"Not {moves[0]}, but **{moves[-1].lower()}**")
        assert (got, prompt in text.observation_space) == (expected, True)
    assert "Legal moves" not in prompt


def test_no_prompt_depends_on_a_face_down_card_or_the_deal():
    def prompts(position, **options):
        env = Text(make("alaska", **options))
        first, _ = env.reset(options={"position": position})
        refused = (move for move in MOVE_NAMES if move not in offered(first))
        return [first, *(env.step(move)[0] for move in refused)]

    assert prompts(OPENING) == prompts(OPENING.resample(1))
    assert Text(make("alaska")).reset(seed=0)[0] == prompts(OPENING)[0]
    assert "??" not in Text(make("alaska", mode="thoughtful")).reset(seed=0)[0]
    assert "ny card" in Text(make("alaska", empty_column="any")).reset(seed=0)[0]


def test_bad_replies_resigning_and_endings():
    env = Text(make("alaska"))
    first, _ = env.reset(seed=0)
    prompt, reward, terminated, _, info = env.step("8S>1")
    assert (reward, terminated, info["illegal_action"]) == (0, False, True)
    assert ("does not go on KC" in prompt, offered(prompt)) == (True, offered(first))
    assert env.step("resign")[4]["end"] == "resigned"
    with pytest.raises(gym.error.ResetNeeded):
        env.step("8S>7")
    env.reset(options={"position": ONE_MOVE_LEFT})
    with pytest.raises(InputError, match="as text"):
        env.step(3)
    assert env.step("K♠ to the foundation")[1:3] == (1, True)
    strict = Text(make("russian", illegal="raise"))
    strict.reset(seed=1)
    with pytest.raises(InputError, match="holds no move"):
        strict.step("pass")
    strict.reset(seed=stuck_deal())
    assert strict.step("pass")[4]["end"] == "stuck"


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_passes_gymnasiums_checker():
    check_env(Text(make("yukon")), skip_render_check=True)
