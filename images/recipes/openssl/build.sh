# OpenSSL's two libraries, for ssl and hashlib, without the parts that Python cannot reach.
cd openssl
./Configure linux-x86_64 --prefix=/usr --libdir=lib --openssldir=/etc/ssl shared \
    no-{apps,docs,tests,module,engine,legacy,async,quic,dtls,sctp,srp,srtp,cmp,cms,ct,ts,comp,ec2m} \
    no-{aria,bf,camellia,cast,idea,mdc2,rc2,rc4,seed,sm2,sm4,whirlpool,slh-dsa}
make build_generated
make libcrypto.so libssl.so
mkdir -p "$OUT/usr/lib" "$OUT/usr/include/openssl"
cp -P libcrypto.so* libssl.so* "$OUT/usr/lib"
cp include/openssl/*.h "$OUT/usr/include/openssl"
