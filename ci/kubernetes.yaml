# Set the three values at the top of env, and then:
#
#   kubectl create -f kubernetes.yaml
#   kubectl wait --for=condition=complete --timeout=1h job/tensorbench
#   kubectl logs --selector=job-name=tensorbench --tail=-1 | tensorbench merge -
#
# Each pod prints its verdict to its log, so they share no volume.
apiVersion: batch/v1
kind: Job
metadata:
  name: tensorbench
spec:
  completionMode: Indexed
  completions: &shards 4
  parallelism: *shards
  backoffLimit: 0
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: gate
          image: golang:1.26
          env:
            - {name: REPOSITORY, value: "https://git.example.com/shop.git"}
            - {name: HEAD, value: "set me to a commit's hash"} # a branch could move between two pods' clones
            - {name: BASE, value: origin/main}
            - {name: TENSORBENCH_SHARDS, value: "4"} # the same as completions
            - {name: TENSORBENCH_VERSION, value: latest}
          # Equal whole numbers give a pod its own cores where the CPU manager is static.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          command: [bash, -euc]
          args:
            - |
              command -v tensorbench >/dev/null || go install "github.com/tensorbench/tensorbench/cmd/tensorbench@$TENSORBENCH_VERSION"
              work=$(mktemp -d)
              git clone --quiet "$REPOSITORY" "$work/source"
              cd "$work/source"
              git fetch --quiet origin "$HEAD"
              git checkout --quiet FETCH_HEAD
              # A regression is for merge to report. A pod fails only if it has no verdict.
              tensorbench gate --base "$BASE" --format json >"$work/verdict.json" || grep -q '"benchmarks":' "$work/verdict.json"
              cat "$work/verdict.json"
