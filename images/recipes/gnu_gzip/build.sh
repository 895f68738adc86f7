# GNU gzip, built to act by the name that it is run under.
cd gzip
with_host_loader ./configure --prefix=/usr --disable-dependency-tracking CPPFLAGS=-DGNU_STANDARD=0
make -C lib
make version.c version.h
make gzip
install -D gzip -t "$OUT/usr/bin"
ln -s gzip "$OUT/usr/bin/gunzip"
ln -s gzip "$OUT/usr/bin/zcat"
