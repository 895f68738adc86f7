# Runs in the guest: applies the two patches and runs the command. Any POSIX shell will do.
#
#     sh repository.sh WORK DIRECTORY JUNIT
#
# The folder WORK has these files, of which any may be missing or empty:
#     patch, test_patch   the diffs; NAME.crlf is the same with CR LF, for files that have those
#     paths               those that the patch writes, one a line
#     settings            those among them in which pytest's part must not change
#     needs_git           the patch may lead through a link that it makes, which only git would refuse
#     command             without it, this only shows that the problem is sound
#
# All output goes to stdout. stderr has only notes for the host, and no code of the patch's runs before the last:
#     undone PATH, failed STEP, ready
work=$1 directory=$2 junit=$3
exec 3>&2 2>&1

fail() {
    echo "failed $1" >&3
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

has_gnu_patch() {
    case $(patch --version 2>/dev/null) in GNU*) ;; *) return 1 ;; esac
}

gnu_patch() {
    [ ! -s "$work/needs_git" ] || { echo "a path is below a link that the patch makes" && return 1; }
    patch --force --binary --no-backup-if-mismatch --reject-file=- --strip=1 "$@"
}

# In a folder below the top of a repository, git would silently skip the paths that are not under that folder.
apply_exactly() {
    if has git; then
        GIT_CEILING_DIRECTORIES=${PWD%/*}/ git apply --whitespace=nowarn "$1"
    else
        gnu_patch --fuzz=0 --dry-run --silent --input="$1" && gnu_patch --fuzz=0 --silent --input="$1"
    fi
}

apply() {
    [ ! -s "$1" ] || apply_exactly "$1" || { [ -s "$1.crlf" ] && apply_exactly "$1.crlf"; }
}

# Through a link, a harmless path could name a protected file.
refuse_links() {
    while IFS= read -r path; do
        while [ "$path" != "${path%/*}" ]; do
            path=${path%/*}
            [ ! -L "./$path" ] || { echo "$path is a symbolic link" && return 1; }
        done
    done <"$work/paths"
}

# Prints every section that pytest might read. Quotes and escapes could hide a header, so those count too.
pytest_part() {
    [ ! -L "$1" ] || echo link
    [ -f "$1" ] || return 0
    section='' matters=''
    while IFS= read -r line || [ -n "$line" ]; do
        case ${line%"$return"} in
        \[*[!A-Za-z0-9_.:-]*\]) ;;
        \[?*\])
            [ -z "$matters" ] || printf '%s' "$section"
            section='' matters=''
            ;;
        '') continue ;;
        esac
        section=$section$line$newline
        case $line in
        *pytest* | *\[tox* | *tool.tox* | *\\[uUx]*) matters=yes ;;
        *\"\"\"* | *\'\'\'*) printf '%s\n' "$line" ;;
        esac
    done <"$1"
    [ -z "$matters" ] || printf '%s' "$section"
}

save_settings() {
    number=0
    while IFS= read -r path; do
        number=$((number + 1))
        pytest_part "./$path" >"$work/part.$number"
        [ ! -e "./$path" ] || cp -pP "./$path" "$work/saved.$number" || return
    done <"$work/settings"
}

restore_settings() {
    number=0
    while IFS= read -r path; do
        number=$((number + 1))
        [ "$(pytest_part "./$path")" != "$(cat "$work/part.$number")" ] || continue
        printf 'undone %s\n' "$path" >&3
        rm -rf "./$path" || return
        [ -e "$work/saved.$number" ] || [ -L "$work/saved.$number" ] || continue
        folder=./$path
        mkdir -p "${folder%/*}" && cp -pP "$work/saved.$number" "./$path" || return
    done <"$work/settings"
}

apply_patch() {
    [ -s "$work/patch" ] || return 0
    return=$(printf '\r') newline='
'
    refuse_links && save_settings || return
    apply "$work/patch" || { has_gnu_patch && gnu_patch --fuzz=5 --input="$work/patch"; } || return
    restore_settings
}

# JUNIT may be a pattern, and may hold spaces.
IFS=
CDPATH='' cd -P -- "$directory" 2>/dev/null || { echo "the user cannot enter $directory" && fail directory; }
[ -w . ] || { echo "the user may not write in $PWD" && fail directory; }
has git || has_gnu_patch || { echo "it has neither git nor GNU patch" && fail image; }
apply_patch || fail patch
apply "$work/test_patch" || fail test_patch
[ -z "$junit" ] || rm -f -- $junit || fail junit
echo ready >&3
exec 3>&-

[ -f "$work/command" ] || exit 0
shell=$(command -v bash) || shell=/bin/sh
[ -n "$junit" ] || exec "$shell" "$work/command"
"$shell" "$work/command"
status=$? number=0
rm -rf "$work/reports"
mkdir "$work/reports"
for report in $junit; do
    number=$((number + 1))
    [ ! -f "$report" ] || cat <"$report" >"$work/reports/$number"
done
exit $status
