"""Cards, the rules as data, positions, moves and deals."""

from yukon_env.engine import relaxation
from yukon_env.engine.cards import (
    ACES,
    ACTIONS,
    CARDS,
    COLUMNS,
    DECK,
    FOUNDATION,
    GIVE_UP,
    KING,
    KINGS,
    NAMES,
    RANK,
    RANKS,
    SUIT,
    SUITS,
    action_of,
    card_of,
    destination_of,
    has,
    is_red,
    lower_of_suit,
)
from yukon_env.engine.deals import (
    DEAL_SETS,
    LAST_DEAL,
    LAST_PYSOL_DEAL,
    Pool,
    deal,
    draw_deal,
    empty_pool,
    layout_states,
    next_in_stream,
    numbered_states,
    packed_states,
    pysol_layout,
    sealed_layout,
)
from yukon_env.engine.determinisation import exchange, redeal
from yukon_env.engine.history import offer, remember, without_repeats
from yukon_env.engine.layout import PACKED_SIZE, UNKNOWN, Layout, layout_of
from yukon_env.engine.moves import (
    face_down_cards,
    is_irreversible,
    is_legal,
    is_next_home,
    is_repeat,
    is_safe_home,
    is_won,
    key_after,
    legal_moves,
    lies_on_a_fit,
    play,
    replays_to_a_win,
    turns_a_card,
)
from yukon_env.engine.piles import (
    PILES_SIZE,
    Piles,
    add_pile,
    children_of,
    landing_on,
    no_piles,
    parents_of,
    piles_of,
)
from yukon_env.engine.rows import (
    Rows,
    copy_rows,
    mask_rows,
    offer_rows,
    play_rows,
    recall_rows,
    redeal_rows,
    turn_instead,
)
from yukon_env.engine.rules import (
    CHILDREN,
    ENV_IDS,
    GAMES,
    MAX_MOVES,
    MODES,
    ONE_PARENT,
    OPENING_FACE_DOWN,
    OPENING_HEIGHTS,
    PARENTS,
    RETURNS_HELP,
    SAME_SUIT,
    TO_EMPTY,
    USUAL_MOVES,
    HouseRules,
    RuleOptions,
    Rules,
    rules_of,
)
from yukon_env.engine.state import GROUND, HOME, STATE, State, clear, lay, lay_home
