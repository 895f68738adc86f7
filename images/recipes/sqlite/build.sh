# SQLite, static, with the features that Linux distributions turn on.
cd sqlite
CC=gcc ./configure --disable-tcl --enable-fts5
make sqlite3.c
$CC $CFLAGS -c sqlite3.c -DHAVE_USLEEP -DHAVE_FDATASYNC -DHAVE_LOCALTIME_R -DSQLITE_USE_URI \
    -DSQLITE_ENABLE_{COLUMN_METADATA,DBSTAT_VTAB,FTS3_PARENTHESIS,FTS4,FTS5,MATH_FUNCTIONS,RTREE} \
    -DSQLITE_MAX_VARIABLE_NUMBER=250000
ar rcsD libsqlite3.a sqlite3.o
install -Dm644 libsqlite3.a -t "$OUT/usr/lib"
install -Dm644 sqlite3.h -t "$OUT/usr/include"
