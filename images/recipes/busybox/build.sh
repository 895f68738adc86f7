# BusyBox, with its default features but only the applets in applets.txt: the rest administer a machine.
cd busybox
unset CFLAGS
make defconfig

# Each applet is declared on a line such as "//applet:IF_CAT(APPLET(cat, ...))".
grep -rhoP '^//applet:\s*IF_\K[A-Z0-9_]+' --include='*.c' . | sort -u >every-applet
tr ' a-z' '\nA-Z' <"$RECIPE/applets.txt" | sort >wanted
{
    comm -23 every-applet wanted
    printf '%s\n' SH_IS_ASH SHELL_ASH SHELL_HUSH FEATURE_SUID FEATURE_UTMP FEATURE_WTMP FEATURE_WGET_OPENSSL \
        FEATURE_USE_SENDFILE FEATURE_COMPRESS_USAGE STATIC_LIBGCC
} | grep -vx BUSYBOX | sed 's|.*|s/^CONFIG_&=y/# CONFIG_& is not set/|' >choices.sed
for option in $(cat wanted) SH_IS_NONE INSTALL_NO_USR FEATURE_AR_CREATE; do
    echo "s/^# CONFIG_$option is not set/CONFIG_$option=y/"
done >>choices.sed
sed -i -f choices.sed .config
make oldconfig </dev/null

make CC="$CC" CONFIG_EXTRA_CFLAGS=-O2 busybox busybox.links
install -D busybox -t "$OUT/usr/bin"
while read -r link; do
    ln -s busybox "$OUT/usr/bin/${link##*/}"
done <busybox.links
