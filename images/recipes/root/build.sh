# The base layer: the guest's root tree in $OUT/tree, and packed as $OUT/base.erofs.
tree="$OUT/tree"
library="$tree/usr/lib/python3.13"
mkdir -p "$tree"/{dev,proc,home,root,tmp,workspace,mnt/data,var/tmp,lib,usr/{bin,lib,local/bin,include/python3.13}}
ln -s usr/bin "$tree/bin"
cp -a "$ETC"/{etc,usr} "$LICENSES/usr" "$tree"

cp "$MUSL/usr/lib/libc.so" "$tree/lib/ld-musl-x86_64.so.1"
ln -s ld-musl-x86_64.so.1 "$tree/lib/libc.musl-x86_64.so.1"
cp -L "$ZLIB/usr/lib/libz.so.1" "$OPENSSL"/usr/lib/lib{crypto,ssl}.so.3 "$PYTHON/usr/lib/libpython3.13.so.1.0" \
    "$tree/usr/lib"
ln -s libpython3.13.so.1.0 "$tree/usr/lib/libpython3.13.so"

# A later program replaces BusyBox's of the same name.
for tools in "$BUSYBOX" "$GNU_BASH" "$COREUTILS" "$GREP" "$FINDUTILS" "$GNU_SED" "$GAWK" "$DIFFUTILS" "$GNU_PATCH" \
    "$GNU_TAR" "$GNU_GZIP" "$PROCPS"; do
    cp -a --remove-destination "$tools/usr" "$tree"
done
ln -s bash "$tree/usr/bin/sh"
$CC "$PYTHON/objects/python.o" "$MALLOC/objects/malloc.o" -L"$tree/usr/lib" -lpython3.13 \
    -o "$tree/usr/bin/python3.13"
$CC -Os -s "$RECIPE/sudo.c" -o "$tree/usr/bin/sudo"
ln -s python3.13 "$tree/usr/bin/python3"
ln -s python3.13 "$tree/usr/bin/python"
ln -s pip "$tree/usr/bin/pip3"

# The standard library, less its tests and the parts that need a screen, a compiler or pip.
cp -a "$PYTHON/usr/lib/python3.13" "$library"
cp "$PYTHON/usr/include/python3.13/pyconfig.h" "$tree/usr/include/python3.13"
rm -r "$library"/{test,idlelib,tkinter,turtledemo,turtle.py,ensurepip,config-3.13-*}
mkdir "$OUT/test-modules"
mv "$library"/lib-dynload/{_test,_xxtest,_ctypes_test,xx}* "$OUT/test-modules"
find "$library" -name __pycache__ -prune -exec rm -r {} +
patch -d "$library" -p2 --fuzz=0 <"$RECIPE/find-library.patch"
cp -R "$RECIPE/files/." "$BUNDLED/usr" "$tree"
data_modules=$(cut -d ' ' -f 2- "$library/site-packages/pip/data-packages.txt" | xargs)
sed "s/@DATA_MODULES@/$data_modules/" "$RECIPE/name-the-image.patch" | patch -d "$library" -p1 --fuzz=0

# sysconfig would otherwise name this machine's build cache.
cache=$(dirname "$(dirname "$OUT")")
sed -i -E "s#$cache/(built|work)/[a-z0-9]+-[0-9a-f]+##g; s/guest-cc/cc/g" "$library"/_sysconfigdata_*.py

chmod -R u+w,go-w,a+rX "$tree"
chmod 700 "$tree/root"
chmod 1777 "$tree"/{workspace,mnt/data}
strip "$tree"/lib/ld-musl* "$tree"/usr/lib/lib*.so.* "$library"/lib-dynload/*.so "$tree"/usr/libexec/coreutils/* \
    "$tree"/usr/bin/{python3.13,bash,coreutils,grep,find,xargs,sed,gawk,cmp,diff,diff3,sdiff,patch,tar,gzip} \
    "$tree"/usr/bin/{free,kill,pgrep,ps,uptime}

# A layer never changes, so its compiled files need no check against their sources.
PYTHONHASHSEED=0 "$tree/lib/ld-musl-x86_64.so.1" --library-path "$tree/usr/lib" "$tree/usr/bin/python3.13" -B \
    -m compileall -q -f --invalidation-mode unchecked-hash -s "$tree" -p / "$library"

# sudo is setuid only in the layer. While that is packed, nobody else on this machine can reach the tree.
chmod 700 "$OUT"
chmod u+s "$tree/usr/bin/sudo"

# libpython starts at a multiple of 2 MiB in the layer, so that three huge pages can map all of its code. A file
# that is stored before it takes up the slack, and a first packing shows how much that is.
padding="$tree/usr/lib/.padding"
install -m 644 /dev/null "$padding"
truncate -s 4096 "$padding"
"$RECIPE/make-layer" "$tree" "$OUT/base.erofs"
slack=$(python3 "$RECIPE/slack.py" "$OUT/base.erofs" "$tree/usr/lib/libpython3.13.so.1.0")
truncate -s "+$slack" "$padding"
"$RECIPE/make-layer" "$tree" "$OUT/base.erofs"
chmod u-s "$tree/usr/bin/sudo"
chmod 755 "$OUT"
