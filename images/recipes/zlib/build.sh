# zlib: static for CPython, and libz.so.1, which wheels expect of the system.
cd zlib
CFLAGS="$CFLAGS -O3" with_host_loader ./configure --prefix=/usr
make DESTDIR="$OUT" install
