"""The web application: what the page may ask, and who may ask it."""

import functools
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import flask
import msgspec
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, UnsupportedMediaType

from yukon_agents.analysis.hints import Hint
from yukon_agents.analysis.replays.writing import FOLDER as DRAWING
from yukon_agents.analysis.replays.writing import as_page
from yukon_agents.playing.companion import Afterwards, Companion
from yukon_agents.playing.session import NotNowError, Session, card_and_pile, result_of
from yukon_agents.playing.totals import totals_of
from yukon_agents.storage.results import Row
from yukon_env.engine import NAMES
from yukon_env.errors import InputError, WorkError

_FOLDER = Path(__file__).parent
_FILES = {
    **dict.fromkeys(("page.css", "page.js", "gestures.js", "results.js"), _FOLDER),
    **dict.fromkeys(("table.css", "table.js", "curve.js"), DRAWING),
}
_GAMES_AT_ONCE = 4  # for the totals, between two reports of progress


class _Wish(msgspec.Struct, forbid_unknown_fields=True):
    version: str  # of the state that the page was showing


class _Move(_Wish, forbid_unknown_fields=True):
    card: Annotated[int, msgspec.Meta(ge=0, lt=len(NAMES))]
    pile: Literal["1", "2", "3", "4", "5", "6", "7", "F"]


Wish = TypeVar("Wish", bound=_Wish)


def _wish(kind: type[Wish]) -> Wish:
    if not flask.request.is_json:
        raise UnsupportedMediaType("the body must be sent as application/json")
    try:
        return msgspec.json.decode(flask.request.get_data(), type=kind)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise BadRequest(f"the body is wrong: {error}") from error


def _sentence(error: Exception) -> str:
    text = str(error).rpartition(" in this position: ")[2]
    return f"{text[:1].upper()}{text[1:]}."


def _guarded(app: flask.Flask) -> flask.Flask:
    """Other sites can make a browser send requests here, under their own name or origin."""
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=4096)

    @app.before_request
    def require_own_origin() -> None:
        request = flask.request
        if request.origin not in (None, f"http://{request.host}"):
            raise Forbidden("requests from another origin are refused")

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = "frame-ancestors 'none'"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or 400

    return app


def create_app(session: Session, companion: Companion) -> flask.Flask:
    app, turn = _guarded(flask.Flask(__name__, static_folder=None)), threading.RLock()

    def changing(wish: _Wish, change: Callable[[], object]) -> dict[str, Any]:
        with turn:
            if wish.version != session.version:
                raise NotNowError("the game has moved on, perhaps in another tab")
            change()
            return {"state": session.view()}

    measured: dict[int, Afterwards] = {}
    thoughts: dict[str, Hint | None] = {}  # only the latest, by version

    def advice(wish: _Wish) -> Hint | None:
        with turn:
            changing(wish, session.require_playing)
            if wish.version in thoughts:
                return thoughts[wish.version]
            seen = session.position.layout().hidden()
        best = companion.best_move(seen)
        with turn:
            thoughts.clear()
            thoughts[wish.version] = best
        return best

    def ended(number: int) -> Row:
        with turn:
            return session.ended_game(number)

    def afterwards(number: int) -> Afterwards:
        if number not in measured:
            measured[number] = companion.afterwards(ended(number))
        return measured[number]

    reviewed = functools.lru_cache(maxsize=16)(lambda number: companion.reviewed(ended(number)))

    @app.errorhandler(InputError)
    def not_allowed(error: InputError) -> ResponseReturnValue:
        with turn:
            status = 409 if isinstance(error, NotNowError) else 422
            return {"error": _sentence(error), "state": session.view()}, status

    @app.errorhandler(WorkError)
    def failed(error: WorkError) -> ResponseReturnValue:
        return {"error": _sentence(error)}, 503

    @app.get("/")
    def page() -> ResponseReturnValue:
        return flask.send_from_directory(_FOLDER, "page.html")

    @app.get(f"/<any({', '.join(map(repr, _FILES))}):name>")
    def file(name: str) -> ResponseReturnValue:
        return flask.send_from_directory(_FILES[name], name)

    @app.get("/state")
    def state() -> ResponseReturnValue:
        with turn:
            return {"state": session.view()}

    @app.post("/move")
    def move() -> ResponseReturnValue:
        wish = _wish(_Move)
        return changing(wish, lambda: session.play(f"{NAMES[wish.card]}>{wish.pile}"))

    @app.post("/<any(undo, finish, end, new):button>")
    def press(button: str) -> ResponseReturnValue:
        return changing(_wish(_Wish), session.deal if button == "new" else getattr(session, button))

    @app.post("/<any(think, hint, agent):asked>")
    def consult(asked: str) -> ResponseReturnValue:
        best = advice(wish := _wish(_Wish))
        if asked == "think":
            return {}
        is_played = asked == "agent" and best and best.win_chance
        moves = [best.move] if best and is_played else []
        answer = changing(wish, lambda: session.play(*moves, helped=asked))
        if best and asked == "hint":
            return answer | {"hint": {**card_and_pile(best.move), "win_chance": best.win_chance}}
        return answer if moves else answer | {"error": "The planner sees no way to win from here."}

    app.get("/compiling")(companion.progress)

    @app.get("/games")
    def games() -> ResponseReturnValue:
        with turn:
            return {"games": [result_of(*each) for each in enumerate(session.ended_games(), 1)]}

    @app.get("/totals")
    def totals() -> ResponseReturnValue:
        with turn:
            numbers, rows = session.alike(), session.ended_games()
        missing = [number for number in numbers if number not in measured]
        for number in missing[:_GAMES_AT_ONCE]:
            afterwards(number)
        if later := missing[_GAMES_AT_ONCE:]:
            return {"done": len(numbers) - len(later), "count": len(numbers)}
        return totals_of([rows[n - 1] for n in numbers], [measured[n] for n in numbers])

    @app.get("/games/<int:number>/<any(agents, review, replay):what>")
    def past(number: int, what: str) -> ResponseReturnValue:
        if what == "agents":
            return {"agents": [game._asdict() for game in afterwards(number).agents]}
        return as_page(reviewed(number)) if what == "replay" else reviewed(number).findings()

    return app
