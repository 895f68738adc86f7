# The files that are data, not programs: /etc, time zones and certificate authorities.
mkdir -p "$OUT/etc/ssl/certs" "$OUT/usr/share/zoneinfo"
cp -R "$RECIPE/files/." "$OUT/etc"
cp netbase/etc/{services,protocols} "$OUT/etc"
ln -s ../proc/self/mounts "$OUT/etc/mtab"

python3 "$RECIPE/trusted_roots.py" certificates/mozilla/certdata.txt >"$OUT/etc/ssl/certs/ca-certificates.crt"
ln -s certs/ca-certificates.crt "$OUT/etc/ssl/cert.pem"

cd tzdata
zic -b fat -d "$OUT/usr/share/zoneinfo" africa antarctica asia australasia europe northamerica southamerica \
    etcetera factory backward
cp iso3166.tab zone.tab zone1970.tab "$OUT/usr/share/zoneinfo"
ln -s ../usr/share/zoneinfo/UTC "$OUT/etc/localtime"
