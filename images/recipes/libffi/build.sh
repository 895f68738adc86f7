# libffi, static, for ctypes. Static trampolines would need /proc/self/maps to find the library's own file.
# Without --disable-builddir, configure leaves a Makefile that only forwards, and that fails under make 4.4.
cd libffi
autoreconf --install
with_host_loader ./configure --prefix=/usr --disable-shared --disable-docs --disable-multi-os-directory \
    --disable-exec-static-tramp --disable-builddir --disable-dependency-tracking
make
make DESTDIR="$OUT" install
