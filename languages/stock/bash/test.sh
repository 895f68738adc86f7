# test.sh OUT FILE: checks the syntax of the answer in FILE and of its test, and leaves both beside the launcher.
set -eu
helpers=${0%/*}
cp "$helpers/launcher.sh" "$1"
tr -d '\r' <"$2" >"$1/answer.sh"
tr -d '\r' </tmp/mayfly-test/test >"$1/test.sh"
cd "$1"
bash -n -O extglob answer.sh
bash -n -O extglob test.sh

# A test whose syntax is beyond commands.awk is run as it is.
if LC_ALL=C awk -f "$helpers/commands.awk" test.sh >/tmp/test.sh && bash -n -O extglob /tmp/test.sh 2>/dev/null; then
    mv /tmp/test.sh test.sh
else
    : >lines
fi
