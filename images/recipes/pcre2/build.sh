# PCRE2, static, for grep -P.
cd pcre2
with_host_loader ./configure --prefix=/usr --disable-shared --disable-dependency-tracking
make src/pcre2_chartables.c
make libpcre2-8.la
install -Dm644 .libs/libpcre2-8.a -t "$OUT/usr/lib"
install -Dm644 src/pcre2.h -t "$OUT/usr/include"
