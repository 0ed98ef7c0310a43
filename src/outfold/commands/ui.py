"""outfold ui"""

import signal
from contextlib import suppress

from outfold.commands.console import note
from outfold.config.composing import compose
from outfold.errors import UserError
from outfold.studies.recording import store_of
from outfold.tracking import process
from outfold.tracking.record import Outbox
from outfold.tracking.store import Store
from outfold.tracking.ui import serve
from outfold.tracking.views import recent_links


def main(words: list[str]) -> None:
    config = compose("ui", words).config
    if (store := store_of(config)) is None:
        raise UserError("Tracking is off, so there is nothing to show. Set tracking.uri.")
    if store.is_server:
        _print_links(store, config["port"])
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve(store, config["port"]) as server:
        _print_links(store, config["port"])
        print("Ctrl-C stops the server.", flush=True)
        server.wait()


def _print_links(store: Store, port: int) -> None:
    (_, latest), *others = process.call(recent_links, store, port)
    print(latest)
    for title, link in others:
        print(f"{title}\n  {link}")
    for folder, reason in Outbox(store.outbox).errors().items():
        note(f"A run could not be logged, and waits in {folder}: {reason}")
