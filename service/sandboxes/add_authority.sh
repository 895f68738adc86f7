# Run as root: adds a certificate to each of the guest's lists of authorities. $1 is the hash of its name, a line
# break, and its PEM. Prints the system's list and then the variables that are not set, or nothing if the system
# has no list. It uses only the shell's own commands.
system=
for path in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem; do
    [ ! -s "$path" ] || { system=$path; break; }
done
[ -n "$system" ] || exit 0

hash=${1%%[!0-9a-f]*} certificate=${1#*[!0-9a-f]}
set --
for path in "$system" /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem "$SSL_CERT_FILE" \
    "$REQUESTS_CA_BUNDLE" "$NODE_EXTRA_CA_CERTS" "$CURL_CA_BUNDLE" "$GIT_SSL_CAINFO" "$PIP_CERT" "$AWS_CA_BUNDLE"; do
    [ -f "$path" ] || continue
    for done in "$@"; do
        # shellcheck disable=SC3013
        [ ! "$path" -ef "$done" ] || continue 2
    done
    printf '\n%s' "$certificate" >>"$path" || exit
    set -- "$@" "$path"
done
# OpenSSL looks in this folder at each handshake, so a program that has already loaded the list finds it too.
[ ! -d /etc/ssl/certs ] || printf %s "$certificate" >"/etc/ssl/certs/$hash.0" || exit
# The distributions make their lists again from these folders whenever their package of authorities changes.
for folder in /usr/local/share/ca-certificates /etc/pki/ca-trust/source/anchors; do
    [ ! -d "$folder" ] || printf %s "$certificate" >"$folder/mayfly-sandbox.crt" || exit
done

# requests, httpx, pip and Node trust their own copy of the authorities unless these say otherwise.
echo "$system"
[ -n "${SSL_CERT_FILE+set}" ] || echo SSL_CERT_FILE
[ -n "${REQUESTS_CA_BUNDLE+set}" ] || echo REQUESTS_CA_BUNDLE
[ -n "${NODE_EXTRA_CA_CERTS+set}" ] || echo NODE_EXTRA_CA_CERTS
