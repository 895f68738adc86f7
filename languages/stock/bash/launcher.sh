# Takes the token, reads the answer and then the test into this shell, and gives the token back if the test ends
# with 0. All that follows the answer is parsed before the answer runs, so no variable or file holds it meanwhile.

# A comparison of the test's that stands alone and fails ends the test, with or without `set -e`.
readonly mayfly_on_error='mayfly_failed=$BASH_COMMAND
    [[ $BASH_SOURCE == "$mayfly_launcher" && $BASH_COMMAND == @(\[|test\ )* ]] && \exit 1'
readonly mayfly_on_exit='[[ $? == 0 ]] ||
    printf "\nAssertion failed: %s\n" "${mayfly_failed:-the test ended with a status other than 0}" >&2'
readonly mayfly_builtins=$(compgen -b) mayfly_launcher=$0

# The answer's functions are kept, but not its options, traps or aliases, nor what it has put in place of a
# builtin. In POSIX mode no function can hide `unset`. Only the test's own `exit` gives the token back.
eval "$(
    token=$(</tmp/mayfly-test/token) test=$(<"${0%/*}/test.sh")
    rm /tmp/mayfly-test/token "${0%/*}/test.sh"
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
        if [[ \$status == 0 && \$BASHPID == $$ && \${BASH_SOURCE[1]} == "\$mayfly_launcher" ]]; then
            >|/tmp/mayfly-test/passed builtin echo $token
        fi
        exit "\$status"
    }
    alias exit=mayfly_exit
    trap "\$mayfly_on_error" ERR
    trap "\$mayfly_on_exit" EXIT
    eval ${test@Q}\$'\n\nmayfly_exit'
    exit 1
}
END
)"
