# libbz2, static, for CPython's bz2 module.
cd bzip2
make CC="$CC" CFLAGS="$CFLAGS" libbz2.a
install -Dm644 libbz2.a -t "$OUT/usr/lib"
install -Dm644 bzlib.h -t "$OUT/usr/include"
