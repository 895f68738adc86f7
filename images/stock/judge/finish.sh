# Of Boost and of Rust's sources, which are large, only what is wanted is kept. The other archives are installed.
mkdir /tmp/unpacked
for archive in libboost*.deb librust-*.deb; do
    dpkg-deb --extract "$archive" /tmp/unpacked
    rm "$archive"
done
dpkg --install ./*.deb >/dev/null
(
    cd /tmp/unpacked/usr/include
    echo '#include <boost/any.hpp>' | g++ -std=gnu++2a -I. -M -xc++ - | grep -o 'boost/[^ ]*' | sort -u |
        xargs cp --parents -t /usr/local/include
)
echo '#include <boost/any.hpp>' | g++ -std=gnu++2a -fsyntax-only -xc++ -

# Go comes with no compiled library, and every job would compile what it imports anew.
export GOCACHE=/var/cache/go HOME=/tmp/go
usual="bufio bytes cmp container/... context encoding/json errors fmt io io/ioutil log maps math/... os reflect
    regexp slices sort strconv strings sync/... testing time unicode/... crypto/md5 crypto/sha256"
go build $usual
# Tests in source are built with these settings, by languages/stock/go/test.sh.
GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0 go build $usual github.com/stretchr/testify/assert \
    github.com/stretchr/testify/require
rm -rf /tmp/go
chown -R user: $GOCACHE
# Go deletes what was last used five days ago, by these times.
find $GOCACHE -type f -exec touch -d 2100-01-01 {} +
# Or each use of Go would write its counters in the user's folder.
runuser -u user -- env HOME=/home/user go telemetry off

# tsc looks for the types of Node's modules in each folder above the program.
mkdir -p /node_modules/@types
ln -s /usr/share/nodejs/@types/node /node_modules/@types

# Tests in Rust may use each crate in this folder. Those that the crates need in turn are in its `deps`.
crates=/usr/local/lib/crates
mkdir -p /tmp/crates/src $crates/deps
cp Cargo.toml /tmp/crates
cd /tmp/crates
touch src/lib.rs
CARGO_HOME=/tmp/crates/home cargo build --quiet --offline --config 'source.crates-io.replace-with="debian"' \
    --config 'source.debian.directory="/tmp/unpacked/usr/share/cargo/registry"'
cp target/debug/deps/*.rlib target/debug/deps/*.so $crates/deps
# These only served to build a macro.
(cd $crates/deps && rm -f libcrates-* libproc_macro2-* libquote-* libsyn-* libunicode_ident-*)
for name in md5 rand regex; do
    ln -s $crates/deps/lib$name-*.rlib $crates/lib$name.rlib
done
cd /
rm -rf /tmp/crates /tmp/unpacked
