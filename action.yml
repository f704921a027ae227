name: kdoctor preflight
description: Say what a helm or kubectl command would break, without running it, or a change to a GitOps repository.
inputs:
  command:
    description: >-
      The command, such as `helm upgrade --install shop ./chart -n shop` or `gitops --base HEAD^`.
      It is split into words at spaces and quotes, and no shell expands it.
    required: true
  flags:
    description: kdoctor's own flags, such as `--offline --fail-on warning`.
    default: ""
  working-directory:
    description: Where the command would run.
    default: .
runs:
  using: composite
  steps:
    - name: Install kdoctor
      shell: bash
      run: |
        if [ ! -x "$RUNNER_TEMP/kdoctor/bin/kdoctor" ]; then
          python3 -I -m venv "$RUNNER_TEMP/kdoctor"
          "$RUNNER_TEMP/kdoctor/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
        fi
    - name: Judge the command
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # As variables, so that nothing in an input is ever run.
      env:
        KDOCTOR_COMMAND: ${{ inputs.command }}
        KDOCTOR_FLAGS: ${{ inputs.flags }}
      run: |
        python3 -I -c '
        import os, shlex, sys
        given = (os.environ[name] for name in ("KDOCTOR_FLAGS", "KDOCTOR_COMMAND"))
        try:
            flags, command = (shlex.split(each.replace("\\\n", "")) for each in given)
        except ValueError as error:
            print(f"::error::The command or the flags cannot be split into words: {error}.")
            sys.exit(2)
        os.execv(sys.argv[1], [*sys.argv[1:], *flags, "--", *command])
        ' "$RUNNER_TEMP/kdoctor/bin/kdoctor" preflight -o github --report "markdown=$GITHUB_STEP_SUMMARY"
