# The C library, and guest-cc: the machine's gcc, set to compile and link against it.
cd musl
apply_changes
rm src/string/x86_64/{memcpy,memmove}.s
CFLAGS="" ./configure --prefix=/usr --disable-static --disable-wrapper
make
make DESTDIR="$OUT" install

cp -RL /usr/include/linux /usr/include/asm-generic "$OUT/usr/include"
cp -RL "/usr/include/$(gcc -print-multiarch)/asm" "$OUT/usr/include"

mkdir "$OUT/bin"
sed "s|@MUSL@|$OUT|g" "$RECIPE/gcc.specs" >"$OUT/gcc.specs"
sed "s|@MUSL@|$OUT|g" "$RECIPE/guest-cc" >"$OUT/bin/guest-cc"
chmod +x "$OUT/bin/guest-cc"

"$OUT/bin/guest-cc" $CFLAGS -fno-builtin -fvisibility=hidden -c "$RECIPE/glibc_names.c"
ar rcsD "$OUT/usr/lib/libglibc_names.a" glibc_names.o
