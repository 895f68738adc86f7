# Installs the packages that are its arguments, by Debian's names, with the image's own package manager.
set -e
if command -v apt-get >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get -q -o Acquire::Retries=1 update
    exec apt-get -q -y -o Dpkg::Use-Pty=0 install --no-install-recommends "$@"
fi
if command -v apk >/dev/null; then
    exec apk add --no-cache "$@"
fi
for package; do
    shift
    case $package in
    iproute2) package=iproute ;;
    procps) package=procps-ng ;;
    esac
    set -- "$@" "$package"
done
exec "$(command -v dnf || command -v microdnf || command -v yum)" -y install "$@"
