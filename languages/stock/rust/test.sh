# test.sh OUT FILE [WORD...]: compiles the answer in FILE, with its test as a module, for Rust's own test runner.
set -eu
out=$1 file=$2
shift 2
given=/tmp/mayfly-test
read -r secret </proc/sys/kernel/random/uuid
secret=${secret##*-}
mkdir "/tmp/$secret"

# The answer may define macros of the same names, so the test takes each from the library by its whole path.
{
    printf 'use super::*; '
    sed -E '
        s/(^|[^:[:alnum:]_])((debug_)?assert(_eq|_ne)?|panic|unreachable|vec|format|matches)!/\1::mayfly_std::\2!/g
        s/(^|[^:[:alnum:]_])(vec|format|matches)!/\1::mayfly_std::\2!/g
        s/(^|[;}] *)(pub )?fn main *\(/\1fn main_'"$secret"'(/
        s/#\[test\]/#[::mayfly_std::prelude::v1::test]/g
        s/(::)?(std::)?process::exit *\(/crate::exit_'"$secret"'(/g' $given/test
} >"/tmp/$secret/test.rs"
add() { sed "s/SECRET/$secret/g" "${0%/*}/$1" >>"/tmp/$secret/test.rs"; }
grep -q "main_$secret" "/tmp/$secret/test.rs" || grep -qF '#[test]' $given/test ||
    sed -i -E "s/\\bfn +main *\\(/fn main_$secret(/" "/tmp/$secret/test.rs"
! grep -q "fn main_$secret" "/tmp/$secret/test.rs" || add main.rs
! grep -qw spawn $given/test || grep -qE 'is_err|_err\(|Err\(.*(=>|join)|catch_unwind|should_panic|[Pp]oison' $given/test ||
    add threads.rs

# What a glob imports may be imported again, so the prompt's imports never clash with the answer's.
# The first item stands before the answer, which can therefore give the crate no attributes.
grep -E '^use .*; *$' $given/prompt | grep -vE '\b(self|super|crate)::' >/tmp/imports || true
{
    printf 'mod mayfly_prompt { %s } use mayfly_prompt::*; ' "$(sed 's/^/pub(crate) /' /tmp/imports | tr -d '\n')"
    awk 'FILENAME == "/tmp/imports" { known[$0]; next }
        { print $0 in known || /^#!\[(allow|warn|deny|forbid)\(.*\)\]/ ? "" : $0 }' /tmp/imports "$file"
    cat <<END

extern crate std as mayfly_std;
use self::mayfly_std as _; // If a stray attribute of the answer's took that away, the first error is in this file.
#[path = "/tmp/$secret/test.rs"] mod mayfly_test;
fn exit_$secret(status: i32) -> ! { extern "C" { fn leave_$secret(status: i32) -> !; } unsafe { leave_$secret(status) } }
END
} >/tmp/answer.rs
cat /tmp/answer.rs >"$file"
rm $given/test

for crate in /usr/local/lib/crates/lib*.rlib; do
    name=${crate##*/lib}
    [ ! -e "$crate" ] || set -- "$@" -L "dependency=${crate%/*}/deps" --extern "${name%.rlib}=$crate"
done
exec rustc --test --cap-lints=allow -Cstrip=symbols -Ccodegen-units=1 --crate-name=main -o "$out/main" \
    --remap-path-prefix="/tmp/$secret/=" \
    -Clink-args="-Wl,--wrap=main -DTEST_EXIT=leave_$secret ${0%/*}/launcher.c" "$@" "$file"
