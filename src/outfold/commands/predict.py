"""outfold predict"""

from pathlib import Path

from outfold.commands.console import note, required, trusted
from outfold.config.composing import compose
from outfold.data.files import write_table
from outfold.errors import UserError
from outfold.forecast.request import ForecastRequest
from outfold.runs.predictor import Predictor


def main(words: list[str]) -> None:
    config = compose("predict", words).config
    run, source = required(config, "run", "DIR"), required(config, "input", "FILE")
    output = Path(required(config, "output", "scores.csv"))
    if output.exists() and Path(source).exists() and output.samefile(source):
        raise UserError(f"output={output} would overwrite the input. Choose another file.")
    request = ForecastRequest(config["since"], config["every"], config["future"])
    predictor = Predictor.load(run, trusted(config))
    write_table(predictor.predict_batches(source, config["in_sample"], note, request), output)
    print(f"wrote {output}")
