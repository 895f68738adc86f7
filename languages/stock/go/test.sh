# test.sh OUT FILE [WORD...]: compiles the answer in FILE and its test as one package, which a launcher calls.
set -eu
out=$1 file=$2
shift 2
given=/tmp/mayfly-test helpers=${0%/*} source=/tmp/gopath/src
read -r secret </proc/sys/kernel/random/uuid
secret=${secret##*-}
mkdir -p $source/solution $source/launcher $source/token$secret
export GO111MODULE=off GOPATH=/tmp/gopath:/usr/share/gocode CGO_ENABLED=0

# The test's functions get names that the answer's examples cannot have.
sed -E -i "s/^func (main|Test[[:alnum:]_]*) *\\(/func Run${secret}_\\1(/; s/\\bos\\.Exit\\(/exit$secret(/g" $given/test
{
    sed "s/SECRET/$secret/g" "$helpers/launcher.go"
    echo 'var tests = []func(*testing.T){'
    sed -nE "s/^func (Run${secret}_Test[[:alnum:]_]*)\\(.*testing\\.T\\b.*/solution.\\1,/p" $given/test
    echo "}"
    sed -nE "s/^func (Run${secret}_main)\\(.*/func init() { testMain = solution.\\1 }/p" $given/test
} >$source/launcher/main.go
sed "s/SECRET/$secret/g" "$helpers/token.go" >$source/token$secret/token.go
sed "s/SECRET/$secret/g" "$helpers/guard.go" >$source/solution/guard.go

language=$(go env GOVERSION | cut -d . -f 1,2)
: >/tmp/messages
for attempt in first second; do
    awk -f "$helpers/imports.awk" -v target=$source/solution /tmp/messages "$file" $given/test
    if go build -buildmode=exe -ldflags='-s -w' -gcflags="solution=-e -lang=$language" "$@" -o "$out/main" launcher \
        2>/tmp/messages; then
        exit 0
    fi
    grep -q 'imported.* and not used' /tmp/messages || break
done
sed -E "/^#/d; s|^[./]*/tmp/gopath/src/solution/||; s/Run${secret}_//g" /tmp/messages >&2
exit 1
