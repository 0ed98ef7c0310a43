# What seq2seq's encoder reads on a dated table. Other models get it as lags. A forecast has its own.
_target_: outfold.features.history.window.Window
times: 10
channels: 6
prices: [return_1, gap, volume_surge]  # of features=history; the file's own columns fill the rest
