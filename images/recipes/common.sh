# What every recipe starts with. A recipe's build.sh runs in a scratch folder that holds each of its
# sources, unpacked under the source's name. It installs under $OUT as if that were the guest's root.
# $RECIPE is the recipe's own folder, and the result of each recipe that it needs is in a variable such as
# $MUSL. Editing this file rebuilds everything.

export SOURCE_DATE_EPOCH=1735689600
export CFLAGS="-O2 -fPIC"
if [ -n "${MUSL:-}" ]; then
    export PATH="$MUSL/bin:$PATH" CC=guest-cc
fi

# Applies the recipe's patches to the current folder, and lays its overlay/ over it.
apply_changes() {
    local patch
    for patch in "$RECIPE"/*.patch; do
        if [ -e "$patch" ]; then patch -p1 --fuzz=0 <"$patch"; fi
    done
    if [ -d "$RECIPE/overlay" ]; then cp -R "$RECIPE/overlay/." .; fi
}

# Runs a command whose compiled programs must run on this machine, as a configure script's tests must.
with_host_loader() {
    GUEST_CC_LOADER="$MUSL/usr/lib/libc.so" "$@"
}
