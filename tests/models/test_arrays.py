import numpy as np
import pytest

from outfold.data.schema import Repairs
from outfold.models.networks import Network


@pytest.mark.parametrize(
    "settings",
    [
        ["mlp.layers=3", "mlp.batch_norm=true", "mlp.embedding=0"],
        ["mlp.layers=2", "mlp.embedding=4"],
        ["deep.layers=3"],
        ["deep.residual=true", "deep.activation=silu"],
    ],
)
def test_numpy_gives_what_the_torch_module_does(train, make_table, settings):
    name, frame = settings[0].partition(".")[0], make_table(1600, "multiclass")
    frame["shop"] = [f"s{row % 70}" for row in range(1600)]
    words = [f"model.{each}" for each in (*settings, f"{name}.epochs=2", f"{name}.category_width=3")]
    run = train(frame, f"model={name}", "features=raw", "splitter.folds=2", *words)
    (ensemble,) = run.predictor.ensembles
    (model,) = ensemble.members[0].models[name]
    table = ensemble.schema.encode(run.predictor.read(frame).frame, Repairs.none())
    inputs = model.encoder_.with_codes(next(ensemble.features(table, np.arange(1600))).values)
    assert model.encoder_.embedded
    np.testing.assert_allclose(model._margins(inputs), Network._margins(model, inputs), atol=1e-5)
