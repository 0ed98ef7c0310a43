#!/usr/bin/env bash
# Builds the wheel, and trains with it in a new environment outside the checkout.
# Its dependencies are borrowed from the given Python, since installing them again takes minutes.
set -euo pipefail
python=$(realpath -s "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$scratch" .
cd "$scratch"
"$python" -m venv --without-pip env
"$python" -m pip --python env/bin/python install --quiet --no-deps ./*.whl
packages='import sysconfig; print(sysconfig.get_path("purelib"))'
"$python" -c "$packages" >"$(env/bin/python -c "$packages")/borrowed.pth"

env/bin/python -c 'import sys, outfold.paths; assert str(outfold.paths.CONF).startswith(sys.prefix)'
env/bin/outfold train dataset.rows=1500 dataset.features=24 splitter.folds=2 seeds=[0] tracking=none
