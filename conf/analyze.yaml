# outfold analyze                    (the simulated exchange)
# outfold analyze dataset=file dataset.path=daily.csv dataset.target=[volume,open_interest] \
#   dataset.time=date dataset.series=contract dataset.product=product
# It takes the dataset keys of train. Set dataset.price, margin, fee and customers if their names are unusual.

defaults:
  - train
  - _self_

hydra:
  run:
    dir: outputs/analyses/${now:%Y-%m-%d_%H-%M-%S}_${token:}
