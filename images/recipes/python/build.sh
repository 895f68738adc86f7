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
# Packing the evaluation loop's variables into vector registers slows every instruction's dispatch.
CFLAGS_NODIST+=" -fno-tree-slp-vectorize"
# Loops that clear a few pointers, as each call's does, are quicker than a call of memset.
CFLAGS_NODIST+=" -fno-tree-loop-distribute-patterns"
export LDFLAGS_NODIST="-Wl,-Bsymbolic-functions,-z,pack-relative-relocs"
# Wheels must not bind to these copies. SQLite's stays visible, for the runner to reseed its generator.
LDFLAGS_NODIST+=" -Wl,--exclude-libs=libz:libbz2:liblzma:libffi:libmpdec:libexpat:libHacl_Hash_SHA2"

with_host_loader ./configure --prefix=/usr --build=x86_64-pc-linux-musl --enable-shared \
    --without-static-libpython --without-ensurepip --without-mimalloc --without-system-libmpdec \
    --without-readline --with-pkg-config=no --with-openssl="$OPENSSL/usr" --with-computed-gotos \
    --enable-loadable-sqlite-extensions MODULE_BUILDTYPE=static AR=gcc-ar OPT="-DNDEBUG -O3"

# A built-in module needs no file opened or mapped. These stay files, since their libraries or tables would
# have to be relocated at every start, or because only tests use them.
{
    echo '*shared*'
    grep -E '^(_ssl|_hashlib|_sqlite3|_ctypes|_bz2|_lzma|_codecs_[a-z0-9]+|_multibytecodec|_x*test\w+|xxsubtype) ' \
        Modules/Setup.stdlib
} >Modules/Setup.local
make Makefile

# Builds with more flags. Given to make, they add to those that configure recorded.
make_with() {
    with_host_loader make CFLAGS_NODIST="$1" LDFLAGS_NODIST="$1" "${@:2}"
}

# Profile-guided optimization: build an interpreter that counts, and run everyday programs and some of
# CPython's tests in it. The tests' verdicts do not matter here. gcc's counting library was built for glibc,
# and links with musl only if the musl recipe's glibc_names.c has all that it lacks.
final_flags="-flto=auto"
if echo 'int main(void) { return 0; }' | $CC -fprofile-generate -x c - -o counts 2>counts.log; then
    make_with -fprofile-generate pybuilddir.txt
    LD_LIBRARY_PATH=$PWD ./python -m test --pgo --timeout 600 $(sed 's/\b[a-z]/test_&/g' "$RECIPE/training.txt") || true
    LD_LIBRARY_PATH=$PWD ./python "$RECIPE/training.py"
    test -s Python/ceval.gcda
    final_flags+=" -fprofile-use -fprofile-correction -Wno-missing-profile"
    # By default only the code that made 99% of the counts is compiled for speed, and the rest for size.
    final_flags+=" --param=hot-bb-count-ws-permille=999"
else
    {
        echo "built without profile-guided optimization, so it is slower. gcc's profiling library did not link:"
        cat counts.log
    } >"$OUT/.warning"
    make_with -O0 pybuilddir.txt
fi

# The two helper programs have done their work, and would each cost another link-time optimization.
find . -name '*.[oa]' -delete
keep_helpers=(-o _bootstrap_python -o Programs/_freeze_module)
make_with "$final_flags" "${keep_helpers[@]}"
make_with "$final_flags" "${keep_helpers[@]}" -j1 DESTDIR="$OUT" COMPILEALL_OPTS=--help install

mkdir "$OUT/objects"
$CC -O2 -I. -IInclude -c Programs/python.c -o "$OUT/objects/python.o"
