# ps and its kin from procps: scripts cut columns out of `ps aux`, and BusyBox's ps has others.
# configure wants a pkg-config, though with these options it asks that nothing.
cd procps
with_host_loader ./configure --prefix=/usr --disable-nls --disable-dependency-tracking --disable-shared \
    --disable-numa --disable-w --without-ncurses PKG_CONFIG=true
make src/ps/pscommand src/{free,kill,pgrep,uptime}
install -D src/{free,kill,pgrep,uptime} -t "$OUT/usr/bin"
install src/ps/pscommand "$OUT/usr/bin/ps"
ln -s pgrep "$OUT/usr/bin/pkill"
