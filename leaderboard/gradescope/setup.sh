#!/usr/bin/env bash
# Gives netgolf a Python of its own. The image's is too old for it, and Gradescope needs that one as it is.
set -euo pipefail
cd "${AUTOGRADER:-/autograder}/source"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CACHE_HOME=$scratch/cache PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

if ! python3 -m pip --version; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends python3-pip
fi

# Rattler is the conda project's installer, as a library.
python3 -m pip install --quiet --only-binary :all: --target "$scratch/rattler" py-rattler==0.30.0
PYTHONPATH=$scratch/rattler python3 - "python=$(cat python-version.txt)" "$PWD/python" <<'PYTHON'
import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(python, folder):
    packages = await solve(["conda-forge"], [python, "pip"], virtual_packages=VirtualPackage.detect())
    await install(packages, folder, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
os._exit(0)  # Rattler's threads outlive the call, and can crash Python while it shuts down.
PYTHON

python/bin/python -I -m pip install --quiet --only-binary :all: --requirement requirements.txt
python/bin/python -I -m pip install --quiet --no-deps ./netgolf-*.whl

# A broken install must fail here, before the instructor, and not later before each student.
# This also parses the table, once for all runs.
mkdir "$scratch/submission" "$scratch/results"
ln -s "$PWD" "$scratch/source"
python/bin/python -I -c 'import netgolf.submissions.keras, netgolf.submissions.onnx'
NETGOLF_HOME=$PWD/cache python/bin/python -I -m netgolf.leaderboard.gradescope.autograder "$scratch"
echo "netgolf is ready to grade."
