# The JSON reader of the mayfly command, built for the host.
mkdir "$OUT/include" "$OUT/lib"
cp yyjson/src/yyjson.h "$OUT/include"
gcc $CFLAGS -DNDEBUG -DYYJSON_DISABLE_UTILS -c yyjson/src/yyjson.c
ar rcs "$OUT/lib/libyyjson.a" yyjson.o
