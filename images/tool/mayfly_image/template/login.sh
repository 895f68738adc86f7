# Starts a login shell in a Docker image: for the command line $1 if there is one, and otherwise for a person.
# It serves a template's steps, and the server embeds it for the commands of sandboxes.
# The image may have only sh, and its /etc/profile may replace the PATH that its ENV set. So this picks the
# shell, and has it put that PATH back, ahead of the system's folders but behind any that the profile added.
export MAYFLY_PATH="$PATH"
# shellcheck disable=SC2016,SC2089,SC2090
export MAYFLY_START='case :$PATH: in *:"$MAYFLY_PATH":*) ;; *)
PATH=:$PATH; MAYFLY_START=${PATH%%:/usr/local/[sb]*}
PATH=$MAYFLY_START:$MAYFLY_PATH${PATH#"$MAYFLY_START"}; PATH=${PATH#:};; esac
[ "${PROMPT_COMMAND-}" != "eval \"\${MAYFLY_START-}\"" ] || unset PROMPT_COMMAND
unset MAYFLY_PATH MAYFLY_START'
# shellcheck disable=SC2016
mayfly_start='eval "${MAYFLY_START-}"' mayfly_shell=/bin/sh
[ -x /bin/bash ] && mayfly_shell=/bin/bash
if [ $# != 0 ]; then
    mayfly_line=$1
    shift
    exec $mayfly_shell -l -c "$mayfly_start; $mayfly_line" "$@"
fi
[ $mayfly_shell = /bin/bash ] && PROMPT_COMMAND="$mayfly_start${PROMPT_COMMAND:+; $PROMPT_COMMAND}" exec /bin/bash -i -l
exec /bin/sh -l -c "$mayfly_start; exec /bin/sh -i"
