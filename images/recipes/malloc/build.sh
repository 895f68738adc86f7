# The allocator of every program that embeds libpython, as one object file to link in.
cd mimalloc
apply_changes
mkdir -p "$OUT/objects"
$CC -O2 -fPIE -ftls-model=local-exec -fvisibility=hidden -fno-builtin-malloc -DNDEBUG -DMI_STATIC_LIB \
    -DMI_SKIP_COLLECT_ON_EXIT -Iinclude -Isrc -c "$RECIPE/malloc.c" -o "$OUT/objects/malloc.o"
