# GNU tar. The test of getcwd would make folders too deep for the builder to delete.
cd tar
with_host_loader ./configure --prefix=/usr --disable-nls --disable-dependency-tracking --disable-acl \
    --without-posix-acls --without-selinux --without-xattrs \
    FORCE_UNSAFE_CONFIGURE=1 gl_cv_func_getcwd_path_max=yes gl_cv_func_getcwd_abort_bug=no
for folder in gnu lib src; do
    make -C "$folder"
done
install -D src/tar -t "$OUT/usr/bin"
