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

env/bin/hebbjax simulate --out=game.npz --frames=30 --units=20
env/bin/hebbjax predict --data=game.npz --out=forecast.csv
test -s forecast.csv
env/bin/python - <<'PYTHON'
import pkgutil
import sys
from importlib import resources

import hebbjax

package = resources.files("hebbjax")
assert package.is_relative_to(sys.prefix), package
for name in ("py.typed", "data/public/files.csv", "reproduction/report/page.html"):
    assert (package / name).is_file(), name
for module in pkgutil.walk_packages(hebbjax.__path__, "hebbjax."):
    if module.name.startswith("hebbjax.training"):
        __import__(module.name)
hebbjax.load(package / "win" / "pretrained")
print("The wheel works.")
PYTHON
