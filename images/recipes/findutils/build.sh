# GNU find and xargs: agents use options that BusyBox's lack, such as -printf.
cd findutils
with_host_loader ./configure --prefix=/usr --disable-nls --without-selinux --disable-dependency-tracking
for folder in gl lib find xargs; do
    make -C "$folder"
done
install -D find/find xargs/xargs -t "$OUT/usr/bin"
