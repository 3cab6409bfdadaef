#!/usr/bin/env bash
# Install the committed tree as users do, away from the checkout and without torch, and use it.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
uv=$repository/.venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SIDEWATCH_KEY="a key for this check alone"

install() {
    "$repository/.venv/bin/python" -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "$2"
    if "$1/bin/python" -c 'import torch' 2>/dev/null; then
        echo "The base install brought torch." >&2
        exit 1
    fi
}

use() {
    "$1/bin/sidewatch" demo --output "$1/demo" | grep 'montelukast → nightmares .* reports'
    echo '{"id": "1", "text": "Ozempic gave me nausea", "created_at": "2024-03-01"}' |
        "$1/bin/sidewatch" replay - --db "$1/store.db" >/dev/null
    "$1/bin/sidewatch" counts --db "$1/store.db" | grep 'semaglutide → nausea'
}

"$uv" build --quiet --wheel --out-dir dist "$repository"
install from-wheel dist/*.whl
use from-wheel
install from-git "sidewatch @ git+file://$repository"
use from-git
