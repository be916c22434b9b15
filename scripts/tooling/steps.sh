# shellcheck shell=bash
# For scripts made of named steps. The step `name` is the function `step_name`.

# timed NAME COMMAND...: runs the command between two lines that name it.
timed() {
  local start=$SECONDS
  echo "==> $1"
  "${@:2}"
  echo "==> $1 passed in $((SECONDS - start)) s"
}

# run_steps "ALL STEPS" [CHOSEN...]: runs the chosen steps, or all, and stops at the first failure.
run_steps() {
  local all=$1 step
  shift
  # shellcheck disable=SC2086
  (($#)) || set -- $all
  for step in "$@"; do
    if [[ " $all " != *" $step "* ]]; then
      echo "usage: $0 [STEP...], where the steps are: $all" >&2
      exit 2
    fi
  done
  for step in "$@"; do timed "$step" "step_$step"; done
}
