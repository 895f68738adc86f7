useradd --create-home --uid 1000 --shell /bin/bash user
# Programs start in this folder, whoever they run as.
chmod 755 /home/user
echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
# sudo would otherwise drop the variables with which a sandbox names its authorities, proxy or index.
echo 'Defaults env_keep += "SSL_CERT_FILE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS PIP_* *_proxy *_PROXY"' \
    >>/etc/sudoers.d/user
chmod 440 /etc/sudoers.d/user
mkdir -p /mnt/data /workspace
chmod 1777 /mnt/data /workspace

# pip and npm install under /usr/local, where they cannot harm Debian's own packages, and need no sudo there.
mkdir -p "$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
chown -hR user: /usr/local
cat >/etc/pip.conf <<END
[global]
break-system-packages = true
disable-pip-version-check = true
root-user-action = ignore
END
