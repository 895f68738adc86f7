# Starts a login shell in a Docker image: for the command line $1 if there is one, and otherwise for a person.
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
set -- 'eval "${MAYFLY_START-}"' "$@"
if [ $# = 2 ]; then
    [ -x /bin/bash ] && exec /bin/bash -l -c "$1; $2"
    exec /bin/sh -l -c "$1; $2"
fi
[ -x /bin/bash ] && PROMPT_COMMAND="$1${PROMPT_COMMAND:+; $PROMPT_COMMAND}" exec /bin/bash -i -l
exec /bin/sh -l -c "$1; exec /bin/sh -i"
