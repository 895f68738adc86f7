# GNU diff, cmp, diff3 and sdiff. `diff -l` runs pr, which configure would look for on this machine.
cd diffutils
# Without translations, cmp would say "char" in every locale, where other systems say "byte".
sed -i 's/^#if defined LC_MESSAGES && ENABLE_NLS$/#if 1/' src/cmp.c
with_host_loader ./configure --prefix=/usr --disable-nls --disable-dependency-tracking PR_PROGRAM=/usr/bin/pr
make -C lib
make -C src
install -D src/{cmp,diff,diff3,sdiff} -t "$OUT/usr/bin"
