# GNU patch. It runs ed for an ed script, and configure would look for that on this machine.
cd patch
with_host_loader ./configure --prefix=/usr --disable-dependency-tracking --disable-xattr ac_cv_path_ED=ed
make -C lib
make -C src
install -D src/patch -t "$OUT/usr/bin"
