# warm.sh FLAG...: for each header that the image has precompiled, starts a g++ with these flags, which loads the
# header and waits for the name of a source. The `g++` that is then first on the PATH hands its work to one of them.
set -eu
warm=/tmp/mayfly-warm
for header in /usr/local/lib/precompiled/*.h; do
    # An image that was made from `judge` may have other headers by now.
    [ -e "$header" ] && g++ -std=gnu++2a -E -dD "$header" | cksum | cmp -s - "$header.sum" || exec sh
    folder=$warm/${header##*/}
    mkdir -p "$folder"
    mkfifo "$folder/ready" "$folder/source" "$folder/status"
    # The header is named again, so that GCC learns now which of its parts have guards.
    { cat "$header" && printf '#include %s\n' "\"$folder/ready\"" "\"$folder/source\"" __MAYFLY_SOURCE; } | {
        status=0
        g++ "$@" -include "$header" -xc++ -c -o "$folder/main.o" - 2>"$folder/messages" || status=$?
        true <>"$folder/ready"
        echo $status >"$folder/status"
    } &
    : >"$folder/ready"
done
install -m 755 "${0%/*}/g++.sh" $warm/g++
WARM_FLAGS="$*" PATH=$warm:$PATH exec sh
