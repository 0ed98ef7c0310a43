# outfold seed-search dataset=file dataset.path=small.csv dataset.target=y model=lightgbm
# outfold seed-search ... seconds=600 splitter.folds=10
# It takes all of train's keys. Unless you name a splitter it uses kfold, which is scikit-learn's
# KFold(shuffle=True, random_state=seed).

defaults:
  - train
  - _self_

screen: auto  # how many seeds, from 0; auto is a million, or 5,000 with groups or strata
keep: 0.01  # the share of them, with the evenest folds, that may be trained on
trials: null  # train on at most this many, evenest first; 100 if seconds is not set either
seconds: null  # start no more seeds after this long
holdout: 0.2  # the share of the rows that the search never sees; on top of dataset.holdout
average: 10  # how many of the top seeds are also scored as one average
