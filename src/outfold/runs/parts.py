"""The stable tags under which built-in classes are saved.

A tag never changes. To move or rename a class, change its path in `PARTS` and add the old path to `MOVED`.
A part's version is counted from its entries in `upgrades.UPGRADES`.
"""

from functools import cache

PARTS = {
    # Tables
    "calendar": "outfold.forecast.calendar.Calendar",
    "column": "outfold.data.table.Column",
    "column_format": "outfold.data.files.formats.ColumnFormat",
    "column_ranges": "outfold.data.ranges.ColumnRanges",
    "features": "outfold.data.table.Features",
    "futures_columns": "outfold.forecast.futures.columns.FuturesColumns",
    "read_options": "outfold.data.files.formats.ReadOptions",
    "rhythm": "outfold.data.rhythm.Rhythm",
    "roles": "outfold.data.roles.Roles",
    "roles.futures": "outfold.forecast.futures.columns.FuturesRoles",
    "schema": "outfold.data.schema.Schema",
    "shift": "outfold.data.precision.Shift",
    "targets": "outfold.data.table.Targets",
    # Labels
    "label": "outfold.labels.label.Label",
    "label.barrier": "outfold.labels.barrier.Barrier",
    "label.forward_return": "outfold.labels.forward_return.ForwardReturn",
    # Tasks
    "task": "outfold.tasks.task.Task",
    "task.classes": "outfold.tasks.classes._Classes",
    "task.binary": "outfold.tasks.classes.Binary",
    "task.multiclass": "outfold.tasks.classes.Multiclass",
    "task.regression": "outfold.tasks.regression.Regression",
    "task.forecast": "outfold.forecast.task.Forecast",
    "forecast_settings": "outfold.forecast.task.ForecastSettings",
    # Feature steps
    "pipeline": "outfold.features.pipeline.Pipeline",
    "step": "outfold.features.pipeline.Step",
    "step.blocks": "outfold.features.blocks.Blocks",
    "step.calendar": "outfold.features.calendar.Calendar",
    "step.changes": "outfold.features.history.changes.Changes",
    "step.encodings": "outfold.features.encodings.Encodings",
    "step.futures": "outfold.forecast.futures.step.FuturesFeatures",
    "step.history": "outfold.features.history.step.History",
    "step.looking_back": "outfold.features.history.step.LookingBack",
    "step.pairs": "outfold.features.pairs.Pairs",
    "step.prune": "outfold.features.prune.Prune",
    "step.ranks": "outfold.features.ranks.Ranks",
    "step.raw": "outfold.features.raw.Raw",
    "step.recode": "outfold.features.recode.Recode",
    "step.sklearn": "outfold.features.sklearn.SklearnStep",
    "step.slices": "outfold.features.slices.Slices",
    "step.target_shape": "outfold.features.target_shape.TargetShape",
    "step.terms": "outfold.features.terms.Terms",
    "step.text": "outfold.features.text.Text",
    "step.window": "outfold.features.history.window.Window",
    "scaler": "outfold.numerics.scaler.Scaler",
    "tf_idf": "outfold.features.text.TfIdf",
    # Models
    "model": "outfold.models.model.Model",
    "model.arima": "outfold.forecast.models.single.Arima",
    "model.autoencoder": "outfold.models.networks.Autoencoder",
    "model.boosted": "outfold.models.boosted.Boosted",
    "model.boundaries": "outfold.models.boundaries.Boundaries",
    "model.catboost": "outfold.models.catboost.CatBoost",
    "model.deep": "outfold.models.networks.Deep",
    "model.forest": "outfold.models.forest.Forest",
    "model.iterative": "outfold.models.iterative.Iterative",
    "model.kernel": "outfold.models.kernel.Kernel",
    "model.last_value": "outfold.forecast.models.single.LastValue",
    "model.least_squares": "outfold.models.least_squares.LeastSquares",
    "model.lightgbm": "outfold.models.lightgbm.LightGBM",
    "model.linear": "outfold.models.linear.Linear",
    "model.long_format": "outfold.forecast.models.long_format.LongFormat",
    "model.mlp": "outfold.models.networks.MLP",
    "model.network": "outfold.models.networks.Network",
    "model.ordinal": "outfold.models.boundaries.Ordinal",
    "model.reshaped": "outfold.models.reshaped.Reshaped",
    "model.seq2seq": "outfold.forecast.models.seq2seq.Seq2Seq",
    "model.sklearn": "outfold.models.sklearn.SklearnModel",
    "model.svr": "outfold.forecast.models.svr.SVR",
    "model.torch": "outfold.models.networks.TorchModel",
    "model.transformer": "outfold.models.networks.Transformer",
    "model.xgboost": "outfold.models.xgboost.XGBoost",
    "dense_encoder": "outfold.models.dense.DenseEncoder",
    "error_quantiles": "outfold.numerics.error_quantiles.ErrorQuantiles",
    "link": "outfold.models.losses.Link",
    "network_layout": "outfold.models.nets.interface.Layout",
    "own_scale": "outfold.models.own_scale.OwnScale",
    "power_transform": "outfold.numerics.power.PowerTransform",
    "rank_gauss": "outfold.numerics.rank_gauss.RankGauss",
    "shape": "outfold.models.reshaped.Shape",
    "soft_clip": "outfold.numerics.soft_clip.SoftClip",
    "soft_scaler": "outfold.forecast.models.inputs.SoftScaler",
    "trace": "outfold.models.model.Trace",
    "trend": "outfold.models.reshaped.Trend",
    # What is fitted on the models' scores
    "post_processing": "outfold.blending.post_processing.PostProcessing",
    "blender": "outfold.blending.blender.Blender",
    "blender.fusion": "outfold.forecast.fusion.Fusion",
    "blender.stack": "outfold.blending.stack.Stack",
    "calibrator": "outfold.blending.calibration.Calibrator",
    "calibrator.intervals": "outfold.forecast.intervals.Intervals",
    "calibrator.platt": "outfold.blending.calibration.Platt",
    "calibrator.prediction_intervals": "outfold.blending.intervals.PredictionIntervals",
    "decision": "outfold.blending.decisions.Decision",
    "decision.as_scored": "outfold.blending.decisions.AsScored",
    "decision.cut_points": "outfold.blending.metric_rules.CutPoints",
    "decision.equal_priors": "outfold.blending.metric_rules.EqualPriors",
    "decision.macro_f1_weights": "outfold.blending.metric_rules.MacroF1Weights",
    "decision.quantile_shift": "outfold.blending.metric_rules.QuantileShift",
    "decision.relative_scale": "outfold.blending.metric_rules.RelativeScale",
    "decision.most_likely": "outfold.blending.decisions.MostLikely",
    "decision.point_forecast": "outfold.forecast.fusion.PointForecast",
    "decision.tails": "outfold.blending.tails.Tails",
    "decision.threshold": "outfold.blending.decisions.Threshold",
    "decision.top_n": "outfold.blending.top_n.TopN",
    # The saved model
    "predictor": "outfold.runs.predictor.Predictor",
    "predictor.forecaster": "outfold.forecast.predictor.Forecaster",
    "ensemble": "outfold.engine.ensemble.Ensemble",
    "ensemble_member": "outfold.engine.ensemble.Member",
    "tail": "outfold.features.history.tail.Tail",
    # The validation
    "validation": "outfold.engine.validation.Validation",
    "fit_record": "outfold.engine.validation.FitRecord",
    "out_of_fold": "outfold.engine.validation.OutOfFold",
    "predictions": "outfold.blending.predictions.Predictions",
    "split_constraints": "outfold.data.constraints.SplitConstraints",
    "training_record": "outfold.engine.trained_rows.TrainingRecord",
    "trained_period": "outfold.engine.trained_rows.TrainedPeriod",
    "trained_rows": "outfold.engine.trained_rows.TrainedRows",
    "truth": "outfold.metrics.metric.Truth",
    "prices": "outfold.metrics.prices.Prices",
    "truth.forecast": "outfold.metrics.forecast.ForecastTruth",
}

# Each path that a release had, and today's. Format 1 names classes by path, as does any config's `_target_`.
MOVED = {
    "outfold.blending.fusion.Fusion": "outfold.forecast.fusion.Fusion",
    "outfold.blending.fusion.Intervals": "outfold.forecast.intervals.Intervals",
    "outfold.blending.fusion.PointForecast": "outfold.forecast.fusion.PointForecast",
    "outfold.blending.head.Head": "outfold.blending.post_processing.PostProcessing",
    "outfold.blending.votes.Votes": "outfold.blending.predictions.Predictions",
    "outfold.data.calendar.Calendar": "outfold.forecast.calendar.Calendar",
    "outfold.data.exchange.simulate_exchange": "outfold.datasets.exchange.simulate_exchange",
    "outfold.data.extremes.simulate_extremes": "outfold.datasets.extremes.simulate_extremes",
    "outfold.data.futures_columns.FuturesColumns": "outfold.forecast.futures.columns.FuturesColumns",
    "outfold.data.market.simulate_market": "outfold.datasets.market.simulate_market",
    "outfold.engine.assessment.Assessment": "outfold.engine.validation.Validation",
    "outfold.engine.experiment.FitRecord": "outfold.engine.validation.FitRecord",
    "outfold.engine.out_of_fold.OutOfFold": "outfold.engine.validation.OutOfFold",
    "outfold.features.futures.step.FuturesFeatures": "outfold.forecast.futures.step.FuturesFeatures",
    "outfold.features.scaler.Scaler": "outfold.numerics.scaler.Scaler",
    "outfold.models.forecast.inputs.SoftScaler": "outfold.forecast.models.inputs.SoftScaler",
    "outfold.models.forecast.seq2seq.Seq2Seq": "outfold.forecast.models.seq2seq.Seq2Seq",
    "outfold.models.forecast.single.Arima": "outfold.forecast.models.single.Arima",
    "outfold.models.forecast.single.LastValue": "outfold.forecast.models.single.LastValue",
    "outfold.models.forecast.stacked.Stacked": "outfold.forecast.models.long_format.LongFormat",
    "outfold.models.forecast.svr.SVR": "outfold.forecast.models.svr.SVR",
    "outfold.models.networks.Layout": "outfold.models.nets.interface.Layout",
    "outfold.models.rank_gauss.RankGauss": "outfold.numerics.rank_gauss.RankGauss",
    "outfold.runs.forecaster.Forecaster": "outfold.forecast.predictor.Forecaster",
    "outfold.runs.run.Validation": "outfold.engine.validation.Validation",
    "outfold.splitters.auto.ByRoles": "outfold.splitters.auto.AutoSplitter",
    "outfold.splitters.structure.Structure": "outfold.data.constraints.SplitConstraints",
    "outfold.tasks.forecast.Forecast": "outfold.forecast.task.Forecast",
    "outfold.tasks.forecast.ForecastSettings": "outfold.forecast.task.ForecastSettings",
}

# Where the data classes lie that load without being trusted. A user's class may hold one that has no tag.
OWN_PACKAGES = tuple(
    f"outfold.{name}."
    for name in (
        "blending",
        "data",
        "dependence",
        "engine",
        "features",
        "forecast",
        "labels",
        "metrics",
        "models",
        "numerics",
        "runs",
        "splitters",
        "tasks",
    )
)

_TAGS = {path: tag for tag, path in PARTS.items()}


def path_of(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


@cache
def tag_of(kind: type) -> str | None:
    return _TAGS.get(path_of(kind))


@cache
def inherited_tags(kind: type) -> frozenset[str]:
    """The tags of a class and of all that it derives from."""
    return frozenset(tag for each in kind.__mro__ if (tag := tag_of(each)))
