# Completion for mayfly in bash. It reads the command's own help, so it knows every flag.

_mayfly() {
    local program=${COMP_WORDS[0]/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]} words= start=$COMP_CWORD
    # Bash splits a name such as debian:12 at its colon, and replaces only the last piece.
    while ((start > 1)) && [[ ${COMP_WORDS[start]} == : || ${COMP_WORDS[start - 1]} == : ]]; do
        current=${COMP_WORDS[--start]}$current
    done
    local previous=${COMP_WORDS[start - 1]} command=("${COMP_WORDS[1]}")
    [[ ${COMP_WORDS[1]} =~ ^(image|sandbox)$ && $COMP_CWORD -gt 2 ]] && command+=("${COMP_WORDS[2]}")

    if [[ ${COMP_WORDS[1]} == exec && " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]]; then
        words= # These belong to the guest's program, which does not take Mayfly's flags.
    elif ((COMP_CWORD == 1)); then
        words="$("$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p') --help --version"
    elif [[ $previous == --image || $previous == --from || ${command[*]} == "image rm" && $current != -* ]]; then
        words=$("$program" image list 2>/dev/null | awk 'NR > 1 { print $1 }')
    elif [[ $previous == --language ]]; then
        words="python bash c cpp java go rust javascript typescript"
    elif [[ $current == -* ]]; then
        words="$("$program" "${command[@]}" --help 2>/dev/null |
            sed -n 's/^  \(-[a-z][^,]*, \)\{0,1\}\(--[a-z][a-z-]*\).*/\2/p') --help"
    elif [[ ${command[*]} == image ]]; then
        words="build import install list prune pull rm"
    elif [[ ${command[*]} == "image install" ]]; then
        words="data dev judge"
    elif [[ ${command[*]} == sandbox ]]; then
        words="kill list shell"
    elif [[ ${command[*]} =~ ^sandbox\ (kill|shell)$ && $previous != -* ]]; then
        words=$(timeout 10 "$program" sandbox list --quiet 2>/dev/null | grep -x '[[:alnum:]]*')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    COMPREPLY=("${COMPREPLY[@]#"${current%"${current##*:}"}"}")
}

complete -o default -F _mayfly mayfly
