#!/usr/bin/env bash
# The comment step of action.yml: it edits this job's earlier comment, or posts the first.
set -euo pipefail

post() {
	local issues="repos/$GITHUB_REPOSITORY/issues" mark="<!-- tensorbench job $NAME -->" ids
	printf '\n%s\n' "$mark" >>"$FOLDER/comment.md"
	ids=$(gh api --paginate "$issues/$NUMBER/comments" \
		--jq ".[] | select(.user.type == \"Bot\" and (.body | startswith(\"<!-- tensorbench -->\") and contains(\"$mark\"))) | .id") || return
	if [ -n "$ids" ]; then
		gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$FOLDER/comment.md"
	else
		gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$FOLDER/comment.md"
	fi
}

# The verdict stands without its comment.
post || echo "::warning::The comment could not be posted. Give the job the permission pull-requests: write."
