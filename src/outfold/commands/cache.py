"""outfold cache"""

from outfold.config.composing import compose
from outfold.config.experiment import build_cache


def main(words: list[str]) -> None:
    config = compose("cache", words).config
    cache = build_cache(config["cache"])
    if config["clear"]:
        cache.clear()
    cache.trim()
    print(f"{cache.dir}: {cache.size() / 1e9:.2f} of {cache.max_gb:g} GB")
