# Takes the token, reads the answer and then the test into this shell, and gives the token back if the test ends
# with 0. All that follows the answer is parsed before the answer runs, so no variable or file holds it meanwhile.

# A command of the test's that fails with nothing to handle it ends the test, with or without `set -e`. In a
# subshell, and on the lines that commands.awk calls lenient, only a comparison does.
mayfly_is_fatal() {
    local line is_lenient=$BASH_SUBSHELL
    [[ $1 != *mayfly_skipped ]] || return 1
    for line in "${BASH_LINENO[@]}"; do
        line=$((line - mayfly_first_line + 1))
        [[ $mayfly_lines != *" handled:$line "* ]] || return 1
        [[ $mayfly_lines != *" lenient:$line "* ]] || is_lenient=1
    done
    [[ $is_lenient == 0 || $1 == @(\[*|test\ *|false*) ]] ||
        [[ $1 == \(\(*@([=!]=|[\<\>])* && $1 != *@(++|--|[^=!\<\>]=[^=])* ]] ||
        [[ $1 == @(grep\ -*([a-zA-Z])q|cmp\ )* ]]
}
readonly -f mayfly_is_fatal
readonly mayfly_lines=$(<"${0%/*}/lines")
readonly mayfly_on_error='mayfly_failed=$BASH_COMMAND; [[ $BASH_SOURCE == "$mayfly_launcher" ]] && mayfly_is_fatal "$mayfly_failed" && \exit 1'
readonly mayfly_on_exit='[[ $? == 0 ]] ||
    printf "\nAssertion failed: %s\n" "${mayfly_failed:-the test ended with a status other than 0}" >&2'
readonly mayfly_builtins=$(compgen -b) mayfly_launcher=$0

# The answer's functions are kept, but not its options, traps or aliases, nor what it has put in place of a
# builtin. In POSIX mode no function can hide `unset`. Only the test's own `exit` gives the token back.
eval "$(
    token=$(</tmp/mayfly-test/token) test=$(<"${0%/*}/test.sh")
    rm /tmp/mayfly-test/token "${0%/*}/test.sh"
    [[ $test == *ERR* ]] && traps_errors=yes || traps_errors="''"
    cat <<END
{
    enable -n enable
    source "${0%/*}/answer.sh"
    POSIXLY_CORRECT=1
    trap - DEBUG RETURN ERR EXIT
    IFS=\$' \t\n'
    set -f +e +u +o pipefail
    unset -f \$mayfly_builtins || exit 1
    unset POSIXLY_CORRECT
    unalias -a
    shopt -u extdebug inherit_errexit nocasematch
    shopt -s expand_aliases
    set +f -E
    mayfly_exit() {
        local status=\${1:-\$?}
        [[ $traps_errors || \$- == *E* && \$(trap -p ERR) == *mayfly_is_fatal* ]] || status=1
        if [[ \$status == 0 && \$BASHPID == $$ && \${BASH_SOURCE[1]} == "\$mayfly_launcher" ]]; then
            >|/tmp/mayfly-test/passed builtin echo $token
        fi
        exit "\$status"
    }
    alias exit=mayfly_exit
    trap "\$mayfly_on_error" ERR
    trap "\$mayfly_on_exit" EXIT
    eval 'readonly mayfly_first_line=\$LINENO; '${test@Q}\$'\n\nmayfly_exit'
    exit 1
}
END
)"
