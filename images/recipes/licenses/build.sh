# The licence texts that must travel with the base layer's programs. SQLite and tzdata ask for none.
for file in python/{LICENSE,Doc/license.rst} musl/COPYRIGHT openssl/LICENSE.txt zlib/LICENSE \
    bzip2/LICENSE xz/COPYING.0BSD libffi/LICENSE busybox/LICENSE pcre2/LICENCE.md \
    {bash,coreutils,grep,findutils,sed,gawk,diffutils,patch,tar,gzip,procps}/COPYING procps/COPYING.LIB \
    {certificates,netbase}/debian/copyright; do
    install -Dm644 "$file" -t "$OUT/usr/share/licenses/${file%%/*}"
done
