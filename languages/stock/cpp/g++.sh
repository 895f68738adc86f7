#!/bin/sh
# Stands in for g++ after warm.sh. It uses a waiting compiler only where the outcome is the same as g++'s, which
# does everything else. ANSWER, if it is set, names a file that the source includes before any header.
warm=/tmp/mayfly-warm
PATH=${PATH#"$warm:"}

flags= source= defines= previous=
for word; do
    case $previous:$word in
    -o:* | *:-o | *:-s | *:-l* | *:-Wl,* | *:*.o) ;;
    *:-DONLINE_JUDGE) defines='#define ONLINE_JUDGE 1' ;; # no header mentions it
    *:*[!A-Za-z0-9_./+=-]*) exec g++ "$@" ;;
    *:*.cpp | *:*.cc | *:*.cxx | *:*.c++ | *:*.C) source=$source${source:+ }$word ;;
    *) flags=$flags${flags:+ }$word ;;
    esac
    previous=$word
done
[ "$flags" = "$WARM_FLAGS" ] && [ -f "$source" ] && [ ! -e bits ] &&
    header=$(awk -f /tmp/mayfly-language/header.awk "./${ANSWER:-$source}" ${ANSWER:+"$source"}) &&
    folder=$warm/$header && [ -p "$folder/status" ] || exec g++ "$@"

printf '%s\n#define __MAYFLY_SOURCE "%s"\n' "$defines" "$source" >"$folder/source"
read -r status <"$folder/status"

# Messages that look into the headers, or that depend on which file is the main one, could differ from g++'s.
messages=
if [ -s "$folder/messages" ]; then
    ! grep -qE '/usr/|<built-in>|<command-line>|#include <|linkage|Assembler|internal compiler|fatal error' "$folder/messages" ||
        exec g++ "$@"
    messages=$(sed -zE 's/In file included from <stdin>:[0-9]+:\n//g; s/,\n +from <stdin>:[0-9]+:/:/g' "$folder/messages")
fi
case $status:$messages in
*'<stdin>'* | [!01]* | 1:) exec g++ "$@" ;;
1:*) ;;
*)
    link() {
        for word; do
            shift
            [ "$word" != "$source" ] || word=$folder/main.o
            set -- "$@" "$word"
        done
        g++ -fno-use-linker-plugin "$@" >"$folder/messages" 2>&1 && [ ! -s "$folder/messages" ]
    }
    link "$@" || exec g++ "$@"
    ;;
esac
[ -z "$messages" ] || printf '%s\n' "$messages" >&2
exit "$status"
