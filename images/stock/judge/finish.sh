# Go comes with no compiled library, and every job would compile what it imports anew.
export GOCACHE=/var/cache/go HOME=/tmp/go
go build bufio bytes cmp container/... context encoding/json errors fmt io io/ioutil log maps math/... os \
    reflect regexp slices sort strconv strings sync/... testing time unicode/... crypto/md5 crypto/sha256
rm -rf /tmp/go
chown -R user: $GOCACHE
# Go deletes what was last used five days ago, by these times.
find $GOCACHE -type f -exec touch -d 2100-01-01 {} +
