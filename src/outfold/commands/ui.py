"""outfold ui"""

import signal
from contextlib import suppress

from outfold.config.composing import compose
from outfold.errors import UserError
from outfold.studies.recording import store_of
from outfold.tracking.tracker import without_password
from outfold.tracking.ui import runs_link, serve


def main(words: list[str]) -> None:
    config = compose("ui", words).config
    if (store := store_of(config)) is None:
        raise UserError("Tracking is off, so there is nothing to show. Set tracking.uri.")
    if store.uri.startswith(("http://", "https://")):
        print(runs_link(store, without_password(store.uri).replace(":***@", "@")))
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve(store, config["port"]) as (address, server):
        print(f"{runs_link(store, address)}\nCtrl-C stops the server.", flush=True)
        server.wait()
