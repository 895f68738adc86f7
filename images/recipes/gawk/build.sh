# GNU awk, without its loadable extensions and its numbers of arbitrary precision.
cd gawk
with_host_loader ./configure --prefix=/usr --disable-nls --disable-dependency-tracking --disable-extensions \
    --disable-mpfr --disable-pma --without-readline
make -C support
make gawk
install -D gawk -t "$OUT/usr/bin"
ln -s gawk "$OUT/usr/bin/awk"
