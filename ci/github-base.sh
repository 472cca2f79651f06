# shellcheck shell=bash
# Sourced by github-gate.sh. prepare_base sets BASE, and fetches what the gate needs of it.

fail() {
	echo "::error::$1"
	exit 2
}

has() { git rev-parse --verify --quiet --end-of-options "$1^{commit}" >/dev/null; }

fetch() { GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags --no-recurse-submodules "$@"; }

check_repository() {
	local message
	if message=$(git rev-parse --git-dir 2>&1); then return; fi
	echo "$message"
	case $message in
	*safe.directory*) fail "Git does not trust the workspace, which another user owns. Add a step before this one: git config --global --add safe.directory ${message##*safe.directory }" ;;
	*) fail "There is no git repository here. Run actions/checkout first, on a machine that has git." ;;
	esac
}

# A reused workspace keeps the refs of earlier jobs, so a name is fetched even if it is known here.
refresh_base() {
	local name=${BASE%%[~^]*}
	local steps=${BASE#"$name"}
	if [ "$name" = HEAD ] || { [[ $name =~ ^[0-9a-f]{40,}$ ]] && has "$name"; }; then
		has "$BASE"
	elif fetch --end-of-options origin "${name#origin/}"; then
		BASE=$(git rev-parse --verify --quiet "FETCH_HEAD$steps^{commit}")
	else
		# Without credentials nothing can be fetched, but fetch-depth: 0 has just brought every branch.
		has "$BASE" && echo "$BASE could not be fetched, so it is taken as the checkout left it."
	fi
}

# actions/checkout fetches one commit, and no other branch.
find_base() {
	if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
		fetch --unshallow origin "$(git rev-parse HEAD)" || return
	fi
	if [ -n "$BASE" ]; then
		refresh_base
	# Before a new branch or a forced push, there is no commit of this history.
	elif [ -z "${GITHUB_BASE_REF:-}" ] && has "$BEFORE" && git merge-base --is-ancestor "$BEFORE" HEAD; then
		BASE=$BEFORE
	else
		local branch=${GITHUB_BASE_REF:-$DEFAULT_BRANCH}
		BASE="origin/$branch"
		fetch origin "+refs/heads/$branch:refs/remotes/$BASE" && return
		# A ref that lacks the target's commit is left from an earlier job.
		has "$BASE" && git merge-base --is-ancestor "${TARGET:-$BASE}" "$BASE" &&
			echo "$BASE could not be fetched, so it is taken as the checkout left it."
	fi
}

# A shallow submodule has only the commit that HEAD pins. The gate reports one that cannot be fetched.
fetch_submodules() {
	local mode pinned path
	while IFS=$' \t' read -r -d '' -u 3 mode _ pinned path; do
		if [ "$mode" = 160000 ] && [ -e "$path/.git" ]; then
			(cd "./$path" && { has "$pinned" || fetch origin "$pinned"; } && fetch_submodules "$pinned") || true
		fi
	done 3< <(git ls-tree -r -d -z "$1")
}

prepare_base() {
	local commit
	check_repository
	find_base || fail "The base could not be fetched. Check its name, or give actions/checkout fetch-depth: 0."
	if commit=$(git merge-base "$BASE" HEAD); then
		(cd "$(git rev-parse --show-toplevel)" && fetch_submodules "$commit")
	fi
}
