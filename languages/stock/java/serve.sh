# serve.sh COMPILER FLAGS COMMAND...: starts a server, and puts first on the PATH a COMPILER that hands its work to
# it. FLAGS are those that the server's JVM has, if it is one. A server first rehearses in the folder `rehearsal`. It
# then takes each list of words from the pipe `words`. After both it writes a status or `failed` to the pipe `status`.
set -eu
warm=/tmp/mayfly-warm compiler=$1 flags=$2
shift 2
mkdir -p $warm/rehearsal
mkfifo $warm/words $warm/status
{
    "$@" $warm "${0%/*}" >>$warm/output 2>>$warm/messages || true
    rm $warm/words
    echo failed >$warm/status
} &
read -r status <$warm/status
[ "$status" = 0 ] || exec sh
rm -r $warm/rehearsal
install -m 755 "${0%/*}/stand_in.sh" "$warm/$compiler"
WARM_FLAGS=$flags WARM_FOLDER=$PWD PATH=$warm:$PATH exec sh
