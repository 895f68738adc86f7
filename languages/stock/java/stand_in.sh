#!/bin/sh
# serve.sh installs this under a compiler's name. The compiler itself does what only its launcher can, and whatever
# the server does not end with a verdict on the code.
warm=/tmp/mayfly-warm compiler=${0##*/}
PATH=${PATH#"$warm:"}

flags=
for word; do
    case $word in
    -J*) flags=$flags${flags:+ }${word#-J} ;;
    @* | *'*'*) exec "$compiler" "$@" ;;
    esac
done
[ "$flags" = "$WARM_FLAGS" ] && [ "$PWD" = "$WARM_FOLDER" ] && [ -p $warm/words ] || exec "$compiler" "$@"

: >$warm/output 2>$warm/messages
printf '%s\0' "$@" >$warm/words
read -r status <$warm/status
[ "$status" != failed ] || exec "$compiler" "$@"
[ ! -s $warm/output ] || cat $warm/output
[ ! -s $warm/messages ] || cat $warm/messages >&2
exit "$status"
