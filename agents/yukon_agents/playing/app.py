"""The web application: what the page may ask, and who may ask it."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import flask
import msgspec
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import BadRequest, Forbidden, HTTPException, UnsupportedMediaType

from yukon_agents.analysis.hints import Hint
from yukon_agents.analysis.replays.analysis import analyse
from yukon_agents.analysis.replays.writing import FOLDER as DRAWING
from yukon_agents.analysis.replays.writing import as_page
from yukon_agents.playing.companion import Companion
from yukon_agents.playing.session import NotNowError, Session, card_and_pile
from yukon_agents.storage.results import opening_of
from yukon_env.engine import NAMES
from yukon_env.errors import InputError, WorkError

_FOLDER = Path(__file__).parent
_FILES = {"page.css": _FOLDER, "page.js": _FOLDER, "table.css": DRAWING, "table.js": DRAWING}
_REPLAY_STATES = 300_000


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

    def advice(wish: _Wish) -> Hint:
        with turn:
            changing(wish, session.require_playing)
            position = session.position
        if (best := companion.best_move(position)) is None:
            raise NotNowError("no move leads anywhere, so the game is lost")
        return best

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

    @app.post("/hint")
    def hint() -> ResponseReturnValue:
        best = advice(wish := _wish(_Wish))
        answer = changing(wish, lambda: session.play(helped="hint"))
        return answer | {"hint": {**card_and_pile(best.move), "win_chance": best.win_chance}}

    @app.post("/agent")
    def agent() -> ResponseReturnValue:
        best = advice(wish := _wish(_Wish))
        if not best.win_chance:
            answer = changing(wish, lambda: session.play(helped="agent"))
            return answer | {"error": "The planner sees no way to win from here."}
        return changing(wish, lambda: session.play(best.move, helped="agent"))

    @app.get("/games/<int:number>/<any(agents, replay):what>")
    def afterwards(number: int, what: str) -> ResponseReturnValue:
        with turn:
            row = session.ended_game(number)
        if what == "replay":
            return as_page(analyse(row, _REPLAY_STATES))
        return {"agents": companion.games_on(opening_of(row).layout())}

    return app
