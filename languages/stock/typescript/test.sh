# test.sh OUT FILE [WORD...]: compiles the answer in FILE and its test apart, for JavaScript's launcher. Only the
# answer's types are checked.
set -eu
out=$1 file=$2
shift 2
# The image's user may be unable to make files in its working folder.
[ -w . ] || { mkdir /tmp/source && cp "$file" /tmp/source && cd /tmp/source; }
mv "$file" answer.ts
{ echo '// @ts-nocheck' && cat /tmp/mayfly-test/test; } >test.ts
cp "${0%/*}"/*.js "$out"
exec tsc --target es2022 --module commonjs --moduleResolution node --moduleDetection force --esModuleInterop \
    --lib esnext --skipLibCheck --rootDir . --outDir "$out" "$@" answer.ts test.ts
