# Go comes with no compiled library, and every job would compile what it imports anew.
export GOCACHE=/var/cache/go HOME=/tmp/go
go build bufio bytes cmp container/... context encoding/json errors fmt io io/ioutil log maps math/... os \
    reflect regexp slices sort strconv strings sync/... testing time unicode/... crypto/md5 crypto/sha256
rm -rf /tmp/go
chown -R user: $GOCACHE
# Go deletes what was last used five days ago, by these times.
find $GOCACHE -type f -exec touch -d 2100-01-01 {} +
# Or each use of Go would write its counters in the user's folder.
runuser -u user -- env HOME=/home/user go telemetry off

# tsc looks for the types of Node's modules in each folder above the program.
mkdir -p /node_modules/@types
ln -s /usr/share/nodejs/@types/node /node_modules/@types
