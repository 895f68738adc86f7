# test.sh OUT FILE: checks the syntax of the answer in FILE and of its test, and leaves both beside the launcher.
set -eu
helpers=${0%/*}
cp "$helpers/launcher.sh" "$1"
tr -d '\r' <"$2" >"$1/answer.sh"
tr -d '\r' </tmp/mayfly-test/test >"$1/plain.sh"
cd "$1"
bash -n -O extglob answer.sh
bash -n -O extglob plain.sh 2>/tmp/messages || { sed s/plain.sh/test.sh/ /tmp/messages >&2; exit 1; }
awk -f "$helpers/lines.awk" plain.sh >lines

# bash takes no notice when `! A` fails, or the first half of `A && B`. Where B is a comparison, and so no action,
# a last command is added that fails in their place.
words='([^];&|#"'\''\\()`]|\][^];]|"[^"]*"|'\''[^'\'']*'\''|\([^()]*\))*'
comparison="\\[\\[? $words \\]\\]?|\\(\\([^;+=]*([=!<>]=|[<>])[^;+=]*\\)\\)|($words\\| *)?(test|grep|diff|cmp) $words"
sed -E -e '/(^|[^<])<<[^<]/b' -e 's/$/\n/; s/;/\n;/g; s/ #/\n #/g' \
    -e "s/(&& *(! +)?($comparison) *|(^|;)[ \\t]*! ($comparison|$words) *)\\n/\\1 || false/g; s/\\n//g" plain.sh >test.sh
bash -n -O extglob test.sh 2>/dev/null || cp plain.sh test.sh
rm plain.sh
