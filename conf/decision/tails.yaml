# Needs the boundary classifiers, which experiment=tails adds.
_target_: outfold.blending.tails.Tails
adviser: boundaries
at: ${oc.select:model.boundaries.at,null}
quantiles: ${oc.select:model.boundaries.quantiles,[]}
value: best  # for the metric; or the band's mean or median
