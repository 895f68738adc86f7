#!/bin/sh
# Stands in for javac after warm.sh. javac itself does what only its launcher can, and whatever the waiting JVM
# does not end with a verdict on the code.
warm=/tmp/mayfly-warm
PATH=${PATH#"$warm:"}

flags=
for word; do
    case $word in
    -J*) flags=$flags${flags:+ }${word#-J} ;;
    @* | *'*'*) exec javac "$@" ;;
    esac
done
[ "$flags" = "$WARM_FLAGS" ] && [ -p $warm/words ] || exec javac "$@"

: >$warm/output 2>$warm/messages
printf '%s\0' "$@" >$warm/words
read -r status <$warm/status
case $status in 0 | 1) ;; *) exec javac "$@" ;; esac
[ ! -s $warm/output ] || cat $warm/output
[ ! -s $warm/messages ] || cat $warm/messages >&2
exit "$status"
