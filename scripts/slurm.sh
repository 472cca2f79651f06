#!/usr/bin/env bash
# Starts a Slurm of one node in a temporary folder, runs a command against it, and stops it:
#
#   scripts/slurm.sh go test -run Slurm ./cmd/tensorbench
#
# It needs root, and Debian's slurm-wlm and munge. It touches no installed Slurm.
set -euo pipefail
export PATH="$PATH:/usr/sbin"

for program in munged slurmctld slurmd; do
	command -v "$program" >/dev/null || { echo "$program is missing: apt-get install slurm-wlm munge" >&2; exit 2; }
done
[ "$(id -u)" = 0 ] || { echo "slurmd must run as root" >&2; exit 2; }

home=$(mktemp -d)
daemons=()
stop() {
	kill "${daemons[@]}" 2>/dev/null || true
	wait
	rm -rf "$home"
}
trap stop EXIT
chmod 755 "$home"
mkdir "$home/state" "$home/spool"

port=$((20000 + RANDOM % 10000))
export SLURM_CONF="$home/slurm.conf"
cat >"$SLURM_CONF" <<CONF
ClusterName=tensorbench
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(nproc)
PartitionName=all Nodes=node Default=YES
CONF

# until_up waits up to 30 s for a command to succeed.
until_up() {
	for _ in $(seq 150); do
		if "$@"; then return; fi
		sleep 0.2
	done
	tail -n 20 "$home"/*.log >&2
	echo "Slurm did not start" >&2
	exit 2
}
node_is_idle() { [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; }

(umask 077 && head -c 128 /dev/urandom >"$home/munge.key")
munged --foreground --key-file="$home/munge.key" --socket="$home/munge.socket" \
	--pid-file="$home/munged.pid" --seed-file="$home/munge.seed" >"$home/munged.log" 2>&1 &
daemons+=($!)
until_up test -S "$home/munge.socket"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
daemons+=($!)
slurmd -D -N node >"$home/slurmd.log" 2>&1 &
daemons+=($!)
until_up node_is_idle

TENSORBENCH_TEST_SLURM=1 "$@"
