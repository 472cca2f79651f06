#!/usr/bin/env bash
# Measures tensorbench beside its Python peers and prints the ratios.
#
# Usage: scripts/peers/run.sh [topic...]
# A topic is a file peer_<topic>.py in this folder; the default is all of them.
# The peers are installed once from conda-forge, into $TENSORBENCH_PEERS or the
# user's cache folder.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
prefix=${TENSORBENCH_PEERS:-${XDG_CACHE_HOME:-$HOME/.cache}/tensorbench/peers}
packages=(python=3.12 pytorch-cpu numpy safetensors pyarrow pandas pillow)

fail() {
	echo "peers: $*" >&2
	exit 2
}

scripts=()
for topic in "$@"; do
	[[ -f $here/peer_$topic.py ]] || fail "no topic '$topic'; see $here/peer_*.py"
	scripts+=("$here/peer_$topic.py")
done
((${#scripts[@]})) || scripts=("$here"/peer_*.py)

if [[ $(cat "$prefix/.installed" 2>/dev/null) != "${packages[*]}" ]]; then
	command -v micromamba >/dev/null || fail "micromamba is needed to install the peers; see https://mamba.readthedocs.io"
	action=create
	[[ -d $prefix/conda-meta ]] && action=install
	echo "peers: installing ${packages[*]} into $prefix" >&2
	micromamba "$action" --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}" >&2
	echo "${packages[*]}" >"$prefix/.installed"
fi

# These pin OpenBLAS to an older kernel, which would handicap NumPy.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

status=0
for script in "${scripts[@]}"; do
	"$prefix/bin/python" -B "$script" || status=2
done
exit "$status"
