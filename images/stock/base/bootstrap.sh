# The packages' files are in place already, so their scripts find the programs that they take for granted.
cp -R etc /
mkdir -p /var/lib/dpkg
touch /var/lib/dpkg/status
ln -s mawk /usr/bin/awk
find /usr/share/doc /usr/share/info /usr/share/locale /usr/share/man ! -type d ! -name copyright -delete

# There is no init, so a server is not started by installing it.
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d

# The first of these names the users that own files, and the second makes the usual folders.
for name in base-passwd base-files dpkg libc6 perl-base mawk debconf; do
    dpkg --force-depends --install "$name"_*.deb 2>&1 | tail -n 1
done
dpkg --force-depends --skip-same-version --unpack ./*.deb >/tmp/log 2>&1 || { cat /tmp/log; exit 1; }
rm /tmp/log
dpkg --configure --pending
test -z "$(dpkg --audit)"

echo 'debconf debconf/frontend select Noninteractive' | debconf-set-selections
