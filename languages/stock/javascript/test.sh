# test.sh OUT FILE: checks the syntax of the answer in FILE and of its test, and leaves both beside the launcher.
set -eu
cp "$2" "$1/answer.js"
cp /tmp/mayfly-test/test "$1/test.js"
cp "${0%/*}"/*.js "$1"
exec node "$1/scripts.js"
