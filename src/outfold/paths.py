"""Where the config files are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"


def users_conf() -> Path | None:
    """./conf, whose files add to ours, and replace those of the same name."""
    folder = Path.cwd() / "conf"
    return folder if folder.is_dir() and not folder.samefile(CONF) else None
