"""Forecasting: the next values of each series in a long table. A row is one series at one origin.

A forecast goes through `engine.cross_validation` like any other task:

1. `panel` sorts the table into series, and `task` makes each row's targets: its next log changes.
2. A feature step describes each origin. `features` has what any series needs, `futures` what contracts add.
3. `models` read those features as the named `arrays`, and give (rows, targets × steps) log changes,
   which `task` turns back into amounts.
4. `fusion` blends the models for each target and step, and `intervals` sets bounds around the blend.
5. `predictor` answers a `request` with a row for each origin, target and step.
"""
