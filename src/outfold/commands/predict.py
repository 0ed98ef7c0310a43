"""outfold predict"""

from pathlib import Path

from outfold.commands.console import note, required, trusted
from outfold.config.composing import compose
from outfold.data.files import write_table
from outfold.errors import UserError
from outfold.forecast.request import ForecastRequest
from outfold.runs.predictor import Predictor
from outfold.studies.submission import check_layout, run_of_model, submission


def main(words: list[str]) -> None:
    config = compose("predict", words).config
    run, source = required(config, "run", "DIR"), required(config, "input", "FILE")
    output = Path(required(config, "output", "scores.csv"))
    like, in_sample, members, cells = (config[key] for key in ("like", "in_sample", "members", "cells"))
    for name, given in ("input", source), ("sample", like):
        if given and output.exists() and Path(given).exists() and output.samefile(given):
            raise UserError(f"output={output} would overwrite the {name}. Choose another file.")
    check_layout(like is not None, cells, members)
    request = ForecastRequest(config["since"], config["every"], config["future"])
    predictor = Predictor.load(run, trusted(config))
    if like is None:
        write_table(predictor.predict_batches(source, in_sample, note, request, members), output)
    else:
        whole = run_of_model(run, trusted(config))
        write_table([submission(predictor, whole, source, like, cells, in_sample, note, request)], output)
    print(f"wrote {output}")
