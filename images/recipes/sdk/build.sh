# What the rest of the project builds and tests with: see images/rules.mk for the list.
cp -R "$RECIPE/bin" "$OUT"
ln -s "$MUSL/bin/guest-cc" "$OUT/bin/cc"
ln -s "$ROOT/tree" "$OUT/root"
ln -s "$ROOT"/base.erofs{,.xxh} "$OUT"
ln -s "$ROOT/test-modules" "$OUT/python-test-modules"
ln -s "$PYTHON/usr/include" "$OUT/include"
cp -a "$PYTHON/usr/lib/python3.13/test" "$OUT/python-tests"

# The folder is also a Python installation for this machine: the guest's libraries, under a loader that
# finds them through ../etc.
mkdir "$OUT/lib" "$OUT/etc"
ln -s "$ROOT"/tree/{lib,usr/lib}/* "$MALLOC/objects/malloc.o" "$OUT/lib"
echo "$OUT/lib" >"$OUT/etc/ld-musl-x86_64.path"
GUEST_CC_LOADER="$OUT/lib/ld-musl-x86_64.so.1" $CC "$PYTHON/objects/python.o" $("$OUT/bin/python-flags" --ldflags) \
    -o "$OUT/bin/python3"

"$OUT/bin/python3" -c 'import bz2, ctypes, decimal, hashlib, lzma, pyexpat, sqlite3, ssl, zlib'
"$OUT/bin/python3" -c 'import threading; threading.Thread(target=print).start()'

# pip, with compiled files where zipimport looks for them: compiling it would take most of each run.
"$OUT/bin/python3" -m zipfile -e "$PYTHON"/usr/lib/python3.13/ensurepip/_bundled/pip-*.whl pip
cd pip
"$OUT/bin/python3" -m compileall -q -b --invalidation-mode unchecked-hash pip
"$OUT/bin/python3" -m zipfile -c "$OUT/pip.zip" ./*
