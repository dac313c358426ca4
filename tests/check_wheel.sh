#!/usr/bin/env bash
# Builds the wheel, installs it in a clean environment, and runs it outside the checkout.
# The argument is a folder that holds python and uv.
set -euo pipefail
tools=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# uv builds the wheel from the source archive, so nothing stale in build/ gets in.
"$tools/uv" build --quiet --python "$tools/python" --out-dir "$scratch" "$(dirname "$0")/.."
cd "$scratch"
unset PYTHONPATH
export HEBBJAX_CACHE="$scratch/cache" JAX_DISABLE_MOST_OPTIMIZATIONS=1
"$tools/uv" venv --quiet --python "$tools/python" env
"$tools/uv" pip install --quiet --python env/bin/python ./*.whl

env/bin/hebbjax simulate --out=game.npz --frames=200 --units=20
env/bin/hebbjax train --data=game.npz --workdir=run --config=quick \
    --config.encoder.steps=20 --config.encoder.widths="(8,16)" --config.decoder.steps=0 \
    --config.forecaster.steps=20 --config.forecaster.members=1 --config.forecaster.width=16 \
    --config.forecaster.example_points=4000
env/bin/hebbjax predict --workdir=run --data=game.npz --out=forecast.csv
test -s forecast.csv
env/bin/python - <<'PYTHON'
import sys
from importlib import resources

import hebbjax

package = resources.files("hebbjax")
assert package.is_relative_to(sys.prefix), package
for name in ("py.typed", "data/public/files.csv", "reproduction/report/page.html"):
    assert (package / name).is_file(), name
hebbjax.load(package / "win" / "pretrained")
print("The wheel works.")
PYTHON
