"""outfold beside its peers. Each is timed as a whole process, one after the other."""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.measure import Setup, given, measure, show

MARKET = ("experiment=market", "model=[lightgbm,mlp]", "seeds=[0,1]")


def _beside_autogluon(setup: Setup, folder: Path, *overrides: str) -> dict:
    ours = setup.score(folder, *overrides)
    peer = measure(given(setup.autogluon, "--autogluon"), setup.bench / "peer_autogluon.py", folder)
    row = ours.result | {"seconds": ours.seconds}
    row |= {f"peer_{name}": value for name, value in (peer.result | {"seconds": peer.seconds}).items()}
    show(**row)
    return row


def tables(setup: Setup) -> None:
    rows = pd.DataFrame(_beside_autogluon(setup, folder) for folder in sorted(setup.data.glob("tables/*")))
    means = rows.mean(numeric_only=True)
    for who in ("", "peer_"):
        test, claimed = means[f"{who}test_mcc"], means[f"{who}cv_mcc"]
        show(
            who=who or "outfold",
            test_mcc=test,
            claimed_less_test=claimed - test,
            seconds=rows[f"{who}seconds"].sum(),
        )


def wide(setup: Setup) -> None:
    script, rows = setup.bench / "wide.py", []
    for folder in sorted(setup.data.glob("wide/*")):
        ours = measure(sys.executable, script, "outfold", folder).result
        peer = measure(
            given(setup.autogluon, "--autogluon"), script, "autogluon", folder, "--limit", 120
        ).result
        rows.append(ours | {f"peer_{name}": peer[name] for name in ("loss", "seconds")})
        show(**rows[-1])
    table = pd.DataFrame(rows)
    ratio = table["loss"] / table["peer_loss"]
    show(mean_ratio=ratio.prod() ** (1 / len(ratio)), **table[["seconds", "peer_seconds"]].sum())


def budget(setup: Setup) -> None:
    for folder in sorted(setup.data.glob("wide/*")):
        show(
            **measure(
                sys.executable, setup.bench / "wide.py", "outfold", folder, "--set", "seconds=120"
            ).result
        )


def glucose(setup: Setup) -> None:
    _beside_autogluon(setup, setup.data / "regression" / "glucose")
    show(experiment="tails", **setup.score(setup.data / "regression" / "glucose", "experiment=tails").result)


def market(setup: Setup) -> None:
    for rows in (50_000, 200_000):
        ours = setup.score(folder := setup.market(rows), *MARKET)
        peer = measure(sys.executable, setup.bench / "plain_recipe.py", folder)
        show(**ours.result | {"seconds": ours.seconds}, peer_seconds=peer.seconds, peer=peer.result)
        show(recipe="whole", **setup.score(folder, "experiment=market").result)


def futures(setup: Setup) -> None:
    for file in sorted(setup.data.glob("futures/*")):
        ours, python = setup.score(file), given(setup.statsforecast, "--statsforecast")
        peer = measure(python, setup.bench / "peer_forecast.py", file, "--peers", "arima")
        show(**ours.result | {"seconds": ours.seconds}, peer_seconds=peer.seconds, peer=peer.result)


def one_row(setup: Setup) -> None:
    script = Path(__file__).with_name("one_row.py")
    for name in ("higgs", "bank_marketing"):
        pythons = {"outfold": sys.executable, "autogluon": given(setup.autogluon, "--autogluon")}
        folder = setup.data / "tables" / name
        show(
            table=name,
            **{f"{who}_ms": measure(each, script, who, folder).result for who, each in pythons.items()},
        )
