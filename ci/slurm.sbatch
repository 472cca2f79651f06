#!/usr/bin/env bash
#SBATCH --job-name=tensorbench
#SBATCH --array=1-4
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=30
#SBATCH --output=/dev/null
#
# From a checkout that the nodes share, with go and tensorbench on their PATH:
#
#   sbatch --wait slurm.sbatch ~/shards --base main --budget 5m
#   tensorbench merge ~/shards/*.json
#
# The first argument is an empty folder outside the checkout, for each task's
# verdict and log. The others go to tensorbench gate, which reads its shard from the array.
set -euo pipefail

folder=${1:?name a folder for the verdicts}
shift
mkdir -p "$folder"
name="$folder/shard-$SLURM_ARRAY_TASK_ID"
# A regression is for merge to report. A task fails only if it has no verdict.
tensorbench gate --format json --profiles "$folder/profiles" "$@" >"$name.json" 2>"$name.log" || grep -q '"benchmarks":' "$name.json"
