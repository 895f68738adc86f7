# GNU sed.
cd sed
with_host_loader ./configure --prefix=/usr --disable-nls --disable-dependency-tracking --disable-acl \
    --without-selinux
echo 'headers: $(BUILT_SOURCES)' | make -f Makefile -f - headers
make sed/sed
install -D sed/sed -t "$OUT/usr/bin"
