#!/usr/bin/env bash
# Install the committed tree as users do, away from the checkout, and use it.
# Usage: check-install.sh [wheel] [git] [lowest] [extras]. With no argument, it checks all four.
set -euo pipefail
repository=$(cd "$(dirname "$0")/../.." && pwd)
uv=$repository/.venv/bin/uv
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export SIDEWATCH_KEY="a key for this check alone"
unset PYTHONDONTWRITEBYTECODE

git clone --quiet "$repository" source
"$uv" build --quiet --wheel --out-dir dist source
wheel=$(echo "$scratch"/dist/*.whl)

# Plain pip and no constraints, so it gets the newest versions that pyproject.toml allows.
install_with_pip() {
    "$repository/.venv/bin/python" -m venv env
    env/bin/pip install --quiet --disable-pip-version-check --no-compile "$1"
    if env/bin/python -c 'import torch' 2>/dev/null; then
        echo "The base install brought torch." >&2
        exit 1
    fi
}

install_with_uv() {
    "$uv" venv --quiet --python "$repository/.venv/bin/python" env
    "$uv" pip install --quiet --python env/bin/python "$@"
}

run_demo() {
    env/bin/sidewatch demo --output demo | grep 'montelukast → nightmares'
}

count_a_post() {
    echo '{"id": "1", "text": "Ozempic gave me nausea", "created_at": "2024-03-01"}' |
        env/bin/sidewatch replay - --db store.db >/dev/null
    env/bin/sidewatch counts --db store.db | grep 'semaglutide → nausea'
}

# On other people's posts, which are kept beside the repository.
count_threads() {
    corpus=$repository/../shared/corpora/ozempic_threads
    if [ ! -d "$corpus" ] && [ "${CI:-}" != true ]; then return; fi
    env/bin/sidewatch replay "$corpus"/reddit.jsonl.gz --db threads.db >/dev/null
    env/bin/python -c 'import sqlite3
[(threads,)] = sqlite3.connect("threads.db").execute("SELECT count(DISTINCT thread) FROM posts")
assert threads == 51, threads'
}

check_wheel() {
    install_with_pip "$wheel"
    run_demo
    count_a_post
}

check_git() {
    install_with_pip "git+file://$scratch/source"
    run_demo
    count_threads
}

check_lowest() {
    install_with_uv --resolution lowest-direct --requirements "$scratch/source/pyproject.toml"
    "$uv" pip install --quiet --python env/bin/python --no-deps "$wheel"
    run_demo
    count_a_post
}

check_extras() {
    # Only torch and its CUDA libraries are held, at the 3 GB that uv has cached for the tests.
    grep -E '^(torch|triton|nvidia-|cuda-)' "$repository/constraints.txt" >torch.txt
    install_with_uv --constraints torch.txt --all-extras --requirements "$scratch/source/pyproject.toml"
    "$uv" pip install --quiet --python env/bin/python --no-deps "$wheel"
    env/bin/python "$repository/tests/release/use_extras.py"
}

for check in ${@:-wheel git lowest extras}; do
    started=$SECONDS
    mkdir "$scratch/$check"
    cd "$scratch/$check"
    "check_$check"
    rm -rf "$scratch/$check"
    echo "The $check install works ($((SECONDS - started)) s)."
done
