# Debian's own packages may have added folders here.
chown -h user: /usr/local/* /usr/local/*/*
install -d -o user -g user /var/cache/matplotlib
runuser -u user -- sh -e adapt.sh "$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
