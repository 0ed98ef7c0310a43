# It prunes what the steps before it made, so list it last: features=[blocks,prune].
prune:
  _target_: outfold.features.prune.Prune
  share: 0.95  # of the mean |SHAP| that the kept features must carry
  rounds: 100  # of the small LightGBM that is asked, shared among the target's outputs
