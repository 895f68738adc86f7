#compdef mayfly
# Completion for mayfly in zsh. It reads the command's own help, so it knows every flag.

local program=${~words[1]}
local -a command=($words[2])
[[ $words[2] == (image|sandbox) && $CURRENT -gt 3 ]] && command+=($words[3])

if [[ $words[2] == exec && ${words[(ie)--]} -lt $CURRENT ]]; then
    _files # These words belong to the guest's program, which does not take Mayfly's flags.
elif ((CURRENT == 2)); then
    compadd -- $($program --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p') --help --version
elif [[ $words[CURRENT-1] == (--image|--from) || $command == "image rm" && $PREFIX != -* ]]; then
    compadd -- $($program image list 2>/dev/null | awk 'NR > 1 { print $1 }')
elif [[ $words[CURRENT-1] == --language ]]; then
    compadd python bash c cpp java go rust javascript typescript
elif [[ $PREFIX == -* ]]; then
    compadd -- $($program $command --help 2>/dev/null |
        sed -n 's/^  \(-[a-z][^,]*, \)\{0,1\}\(--[a-z][a-z-]*\).*/\2/p') --help
elif [[ $command == image ]]; then
    compadd build import install list prune pull rm
elif [[ $command == sandbox ]]; then
    compadd kill list shell
elif [[ $command == "sandbox "(kill|shell) && $words[CURRENT-1] != -* ]]; then
    compadd -- $(timeout 10 $program sandbox list --quiet 2>/dev/null | grep -x '[[:alnum:]]*')
else
    _files
fi
