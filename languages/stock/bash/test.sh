# test.sh OUT FILE: checks the syntax of the answer in FILE and of its test, and leaves both beside the launcher.
set -eu
cp "${0%/*}/launcher.sh" "$1"
tr -d '\r' <"$2" >"$1/answer.sh"
tr -d '\r' </tmp/mayfly-test/test >"$1/test.sh"
cd "$1"
bash -n -O extglob answer.sh
bash -n -O extglob test.sh
