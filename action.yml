name: tensorbench
description: Say whether a change makes Go benchmarks slower, hold more memory, or leak

inputs:
  flags:
    description: Flags and packages for tensorbench gate, split at spaces, such as "--memory --max-time 20m ./codec"
    default: ""
  base:
    description: The revision to compare with. By default the pull request's target, or the commit before the push.
    default: ""
  shard:
    description: Run only part I/N. The step then passes whatever its verdict, which is for the merging job to give.
    default: ""
  merge:
    description: A folder that holds the verdict.json of each shard, at any depth. They are merged instead of running the gate.
    default: ""
  strict:
    description: Fail when any row is inconclusive, and not only one that has not ruled out a slowdown of 20%
    default: "false"
  comment:
    description: Keep one comment on the pull request up to date. It needs "pull-requests write", and is skipped for forks.
    default: "false"
  name:
    description: Tells this gate's comment and artifact from those of other jobs. By default the workflow, the job, its place in a matrix and the folder.
    default: ""
  artifact:
    description: Keep the HTML report and the profiles as an artifact, and link to it
    default: "true"
  working-directory:
    description: The folder of the Go module
    default: .

outputs:
  verdict:
    description: passed, inconclusive, regressed or failed
    value: ${{ steps.gate.outputs.verdict }}
  folder:
    description: Holds verdict.json, report.html, junit.xml, comment.md and the profiles
    value: ${{ steps.gate.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Check Go
      id: go
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/ci/github-go.sh"

    - name: Install Go
      if: steps.go.outputs.install == 'true'
      uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false

    - name: Build tensorbench
      shell: bash
      env:
        GOTOOLCHAIN: auto
        GOFLAGS: -buildvcs=false
        GOWORK: "off"
      run: go build -C "$GITHUB_ACTION_PATH" -o "$RUNNER_TEMP/tensorbench-bin/" ./cmd/tensorbench

    # Values reach the script as variables, never as its text. The action passes it no token.
    - name: Gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FLAGS: ${{ inputs.flags }}
        BASE: ${{ inputs.base }}
        SHARD: ${{ inputs.shard }}
        MERGE: ${{ inputs.merge }}
        STRICT: ${{ inputs.strict }}
        NAME: ${{ inputs.name }}
        JOB_INDEX: ${{ strategy.job-index }}
        DIRECTORY: ${{ inputs.working-directory }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
        TARGET: ${{ github.event.pull_request.base.sha }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: bash "$GITHUB_ACTION_PATH/ci/github-gate.sh"

    - name: Restore Go
      if: always() && steps.go.outputs.own != ''
      shell: bash
      env:
        OWN: ${{ steps.go.outputs.own }}
      run: echo "$OWN" >>"$GITHUB_PATH"

    # It leaves out verdict.json, which a merging job that downloads all artifacts would find twice.
    - name: Keep the report
      id: artifact
      if: ${{ !cancelled() && inputs.artifact == 'true' && steps.gate.outputs.verdict != '' }}
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: tensorbench-${{ steps.gate.outputs.name }}
        path: |
          ${{ steps.gate.outputs.folder }}/report.html
          ${{ steps.gate.outputs.folder }}/profiles
        if-no-files-found: ignore
        overwrite: true

    - name: Link the report
      if: ${{ !cancelled() && steps.artifact.outputs.artifact-url != '' && inputs.shard == '' }}
      shell: bash
      env:
        URL: ${{ steps.artifact.outputs.artifact-url }}
        FOLDER: ${{ steps.gate.outputs.folder }}
      run: printf '\n[The full report and the profiles](%s)\n' "$URL" | tee -a "$FOLDER/comment.md" >>"$GITHUB_STEP_SUMMARY"

    - name: Comment
      if: >-
        !cancelled() && inputs.comment == 'true' && inputs.shard == '' && steps.gate.outputs.verdict != '' &&
        github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NAME: ${{ steps.gate.outputs.name }}
        NUMBER: ${{ github.event.pull_request.number }}
        FOLDER: ${{ steps.gate.outputs.folder }}
      run: bash "$GITHUB_ACTION_PATH/ci/github-comment.sh"
