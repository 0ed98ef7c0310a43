"""Where the config files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries conf/ inside the package; a checkout has it at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def users_conf() -> Path | None:
    """./conf, whose files add choices to ours."""
    folder = Path.cwd() / "conf"
    return folder if folder.is_dir() and not folder.samefile(CONF) else None
