# The allocator of every program that embeds libpython, as one object file to link in.
mkdir -p "$OUT/objects"
for name in malloc spans; do
    $CC -O2 -fPIE -fvisibility=hidden -fno-builtin-malloc -fno-strict-aliasing -c "$RECIPE/$name.c"
done
ld -r malloc.o spans.o -o "$OUT/objects/malloc.o"
objcopy --localize-hidden "$OUT/objects/malloc.o"
