# shellcheck shell=bash
# What the scripts of routes share. It moves to a new folder outside the checkout, which `root` names.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
unset PYTHONPATH

# The command must fail the gate on a faulty operator, name the line, and pass its twin.
main_job() {
  local status=0
  "$@" check --load libexample_ops.so example::clip_norm >findings || status=$?
  [[ $status == 1 ]]
  grep -F 'error[composite/item]' findings
  grep -E 'composite\.cpp:[0-9]+ in .*clip_norm' findings
  "$@" check --load libexample_ops.so example::clip_norm_fixed
}

# A clone's origin/HEAD is then this checkout's commit, even if no branch is checked out.
local_url() {
  git init --quiet --bare --initial-branch=main opvet.git
  git -C "${root:?}" push --quiet "$scratch/opvet.git" HEAD:refs/heads/main
  echo "file://$scratch/opvet.git"
}
