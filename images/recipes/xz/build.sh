# liblzma, static, for CPython's lzma module.
cd xz
with_host_loader ./configure --prefix=/usr --disable-shared --disable-nls --disable-threads \
    --disable-dependency-tracking
make -C src/liblzma DESTDIR="$OUT" install
