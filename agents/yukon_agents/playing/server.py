"""`play`."""

import contextlib
import socket
import threading
import webbrowser
from typing import Unpack

from werkzeug.serving import WSGIRequestHandler, make_server

from yukon_agents.evaluation.choosing import chosen_deals
from yukon_agents.playing.app import create_app
from yukon_agents.playing.companion import companion
from yukon_agents.playing.session import Session
from yukon_agents.storage.files import PathLike, require_output, sole_use
from yukon_agents.support.console import say
from yukon_agents.support.limits import PLAY_FILE, PLAY_PORT
from yukon_env.deal_lists import DealSource
from yukon_env.engine import HouseRules, rules_of
from yukon_env.errors import InputError, whole_number

_HOST = "127.0.0.1"


class _Unlogged(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_HOST, whole_number("port", port, 0, 2**16 - 1)))
    except OSError as error:
        raise InputError(
            f"port {port} is in use or not allowed ({error.strerror}); choose another with --port"
        ) from error


def play(
    *,
    game: str = "russian",
    mode: str = "standard",
    deals: DealSource | None = None,
    count: int | None = None,
    file: PathLike | None = None,
    winnable_only: bool = False,
    out: PathLike = PLAY_FILE,
    port: int = PLAY_PORT,
    browser: bool = True,
    **house_rules: Unpack[HouseRules],
) -> None:
    """Serve a page on which a person plays, until interrupted. It prints the page's address.

    Args:
        game: `russian`, `alaska` or `yukon`.
        mode: `standard`, `thoughtful` or `open`.
        deals: As in `evaluate`. Those that `out` does not hold yet are dealt in order. By default,
            fresh ones.
        count: Keep only this many deals.
        file: A deal file, in place of `deals`.
        winnable_only: Deal only what the solver can win. Each row records that.
        out: The `.jsonl` file that keeps every game, and the one in progress.
        port: On 127.0.0.1. With 0, any free one.
        browser: Whether to open the page.
        **house_rules: `empty_column`, `foundation_returns` and `face_down`.
    """
    rules, path = rules_of(game, mode, **house_rules), require_output(out, ".jsonl")
    is_fresh = all(given is None for given in (deals, file, count))
    listed = None if is_fresh else chosen_deals(deals, file, count)
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(_listening(port))
        stack.enter_context(sole_use(path, path.with_name(f".{path.name}.lock")))
        session = Session(rules, listed, winnable_only, path)
        app = create_app(session, stack.enter_context(companion(rules)))
        server = make_server(
            _HOST, port, app, True, request_handler=_Unlogged, fd=listener.fileno()
        )
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        say(f"Your games are kept in {path}. Ctrl-C stops the server.")
        if browser:  # A browser that runs in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.serve_forever()
