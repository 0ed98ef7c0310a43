"""What a logged model installs: outfold from a wheel that lies beside it, and libraries from an index."""

import base64
import hashlib
import re
import zipfile
from importlib import metadata
from pathlib import Path

from outfold.paths import CONF, PACKAGE
from outfold.tracking.model_spec import ModelSpec

_ONLY_FOR_COMMANDS = {
    *("distributed", "hydra-core", "hydra-joblib-launcher", "hydra-submitit-launcher", "jinja2"),
    *("matplotlib", "numba", "omegaconf", "optuna", "tqdm"),
}
# Large libraries, and the parts that need them.
_FOR_PARTS = {
    "catboost": {"model.catboost"},
    "statsforecast": {"model.arima"},
    "torch": {"model.autoencoder", "model.seq2seq", "model.torch", "model.transformer"},
    "xgboost": {"model.xgboost"},
}


def requirements(spec: ModelSpec) -> list[str]:
    """Each library at the version that is installed. A class that is not outfold's may use any of ours."""
    declared = [each for each in metadata.requires("outfold") or [] if "extra ==" not in each]
    names = {re.split(r"[^\w.-]", each)[0] for each in declared}
    if spec.modules:
        providers = metadata.packages_distributions()
        names |= {name for module in spec.modules for name in providers.get(module, []) if _from_index(name)}
    else:
        names -= _ONLY_FOR_COMMANDS | _FOR_PARTS.keys()
    names |= {name for name, parts in _FOR_PARTS.items() if not parts.isdisjoint(spec.parts)}
    # An index has no local versions, such as torch's 2.13.0+cpu.
    return [f"{name}=={metadata.version(name).partition('+')[0]}" for name in sorted(names - {"outfold"})]


def _from_index(name: str) -> bool:
    return metadata.distribution(name).read_text("direct_url.json") is None


def wheel_name() -> str:
    return f"outfold-{metadata.version('outfold')}-py3-none-any.whl"


def write_wheel(path: Path) -> None:
    """The outfold that is running. It declares no dependencies, so that `requirements` decides on them."""
    version = metadata.version("outfold")
    files = {
        f"{inside}/{file.relative_to(folder).as_posix()}": file.read_bytes()
        for inside, folder in (("outfold", PACKAGE), ("outfold/conf", CONF))
        for file in sorted(folder.rglob("*"))
        if file.is_file() and file.suffix != ".pyc"
    }
    info = f"outfold-{version}.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: outfold\nVersion: {version}\n".encode()
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: outfold\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    rows = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"]).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
