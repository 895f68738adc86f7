# GNU coreutils, as one program with a link for each name. kill and uptime come from procps, as Debian's do.
# The guest has no inotify, of which `tail -f` would complain. The test of getcwd would make folders too deep
# for the builder to delete.
cd coreutils
with_host_loader ./configure --prefix=/usr --disable-nls --disable-dependency-tracking \
    --enable-single-binary=symlinks --enable-install-program=arch \
    --enable-no-install-program=chcon,kill,pinky,runcon,uptime \
    --disable-acl --disable-xattr --disable-libcap --without-selinux --without-openssl --without-libgmp \
    FORCE_UNSAFE_CONFIGURE=1 gl_cv_func_getcwd_path_max=yes gl_cv_func_getcwd_abort_bug=no \
    ac_cv_func_inotify_init=no
echo 'headers: $(BUILT_SOURCES)' | make -f Makefile -f - headers
make src/libstdbuf.so
# At a fixed address, the tables of a hundred commands need not be relocated whenever one of them starts.
make src/coreutils CFLAGS="-O2 -fno-pie" LDFLAGS=-no-pie
install -D src/coreutils -t "$OUT/usr/bin"
install -D src/libstdbuf.so -t "$OUT/usr/libexec/coreutils"
for name in $(sed -n 's/^single_binary_progs = //p' Makefile); do
    ln -s coreutils "$OUT/usr/bin/${name/ginstall/install}"
done
