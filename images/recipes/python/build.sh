# CPython as a shared library, with its whole standard library and its tests. The programs that embed it are
# linked by the root and sdk recipes.
cd python
apply_changes

export LD_LIBRARY_PATH="$OPENSSL/usr/lib"
export ZLIB_CFLAGS="-I$ZLIB/usr/include" ZLIB_LIBS="$ZLIB/usr/lib/libz.a"
export BZIP2_CFLAGS="-I$BZIP2/usr/include" BZIP2_LIBS="-L$BZIP2/usr/lib -lbz2"
export LIBLZMA_CFLAGS="-I$XZ/usr/include" LIBLZMA_LIBS="-L$XZ/usr/lib -llzma"
export LIBFFI_CFLAGS="-I$LIBFFI/usr/include" LIBFFI_LIBS="-L$LIBFFI/usr/lib -lffi"
export LIBSQLITE3_CFLAGS="-I$SQLITE/usr/include" LIBSQLITE3_LIBS="-L$SQLITE/usr/lib -lsqlite3"

# These make calls and thread-local reads inside libpython as direct as those of a static interpreter.
export CFLAGS="" CFLAGS_NODIST="-fno-semantic-interposition -ftls-model=initial-exec -fno-plt"
export LDFLAGS_NODIST="-Wl,-Bsymbolic-functions,--exclude-libs=ALL,-z,pack-relative-relocs"

with_host_loader ./configure --prefix=/usr --build=x86_64-pc-linux-musl --enable-shared \
    --without-static-libpython --without-ensurepip --without-mimalloc --without-system-libmpdec \
    --without-readline --with-pkg-config=no --with-openssl="$OPENSSL/usr" --with-computed-gotos \
    --enable-loadable-sqlite-extensions MODULE_BUILDTYPE=static OPT="-DNDEBUG -O2"

# A built-in module needs no file opened or mapped. These stay files, since their libraries or tables would
# have to be relocated at every start, or because only tests use them.
{
    echo '*shared*'
    grep -E '^(_ssl|_hashlib|_sqlite3|_ctypes|_bz2|_lzma|_codecs_[a-z0-9]+|_multibytecodec|_x*test\w+|xxsubtype) ' \
        Modules/Setup.stdlib
} >Modules/Setup.local
make Makefile

with_host_loader make
with_host_loader make -j1 DESTDIR="$OUT" COMPILEALL_OPTS=--help install
install -Dm644 Programs/python.o -t "$OUT/objects"
