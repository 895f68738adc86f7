# GNU grep: agents use options that BusyBox's lacks, such as --include.
cd grep
with_host_loader ./configure --prefix=/usr --disable-nls --enable-perl-regexp --disable-dependency-tracking \
    PCRE_CFLAGS="-I$PCRE2/usr/include" PCRE_LIBS="-L$PCRE2/usr/lib -lpcre2-8"
make -C lib
make -C src
install -D src/grep -t "$OUT/usr/bin"

# GNU's own egrep and fgrep print a warning, which distributions remove.
printf '#!/bin/sh\nexec grep -E "$@"\n' >"$OUT/usr/bin/egrep"
printf '#!/bin/sh\nexec grep -F "$@"\n' >"$OUT/usr/bin/fgrep"
chmod +x "$OUT"/usr/bin/[ef]grep
