# test.sh COMPILER OUT FILE [WORD...]: compiles the answer in FILE with its test, as one unit of C or C++.
set -eu
compiler=$1 out=$2 file=$3
shift 3
given=/tmp/mayfly-test
read -r secret </proc/sys/kernel/random/uuid
secret=${secret##*-}
mkdir "/tmp/$secret"
unit=/tmp/$secret/unit.${file##*.}
name='[A-Za-z_][A-Za-z0-9_]*'

# The test's own helpers get new names, so that the answer can neither clash with them nor overload them.
renames=
for helper in $(sed -nE "s/^[A-Za-z][^(=;]*[ *&]($name) *\\([^;]*\\) *(\\{.*|\\r?)\$/\\1/p" $given/test); do
    case $helper in main | if | for | while | switch | catch) continue ;; esac
    if [ "$(grep -ow "$helper" $given/test | wc -l)" -gt 1 ] &&
        ! grep -qE "\\b$helper *\\(" $given/prompt; then
        renames="$renames s/(^|[^.>:[:alnum:]_])$helper( *[(<,)])/\\1${helper}_$secret\\2/g;"
    fi
done

# The answer's macros end with it, but for constants in capitals. A comment may hide a macro's name.
macros=$(tr '\r\0\f\v' '\n   ' <"$file" | sed -zE 's/\\[ \t]*\n+//g' | awk '
    { text = text "\n" $0 }
    END {
        is_hidden = text ~ /define[ \t]*\//
        count = split(text, words, /[^A-Za-z0-9_]+/)
        for (i = 2; i <= count; i++)
            if ((is_hidden || words[i - 1] == "define") && words[i] ~ /^([A-Za-z_0-9]*[a-z]|NULL$)/ &&
                words[i] !~ /^([0-9]|(defined|compl|bitand|bitor|(and|or|xor|not)(_eq)?)$)/)
                print "#undef " words[i]
    }')

cat >"$unit" <<END
#ifdef __cplusplus
extern "C" {
#endif
__attribute__((noreturn)) int fail_$secret(const char *);
__attribute__((noreturn)) void exit_$secret(int);
typedef void nothing_$secret;
typedef int (*main_$secret)(int, char **, char **);
extern const main_$secret entry_$secret;
#ifdef __cplusplus
}
#endif
#define main example_main
#include "$file"
#undef main
$macros
$(grep -E '^# *define .*[^\\]$' $given/prompt || true)
#ifndef NULL
#include <stddef.h>
#endif
#if !defined __cplusplus && !defined true && !defined false
#define true 1
#define false 0
#endif
#if !defined __cplusplus && !defined bool
#define bool _Bool
#endif
#undef NDEBUG
#include <assert.h>
#undef assert
#define assert(...) ((nothing_$secret)((__VA_ARGS__) ? 0 : fail_$secret(#__VA_ARGS__)))
#line 1 "test.${file##*.}"
END
sed -E "$renames"'
    s/^[ \t]*#[ \t]*include[ \t]*[<"](assert\.h|cassert)[>"].*//
    s/^[ \t]*#[ \t]*include.*/#pragma push_macro("assert")\n&\n#pragma pop_macro("assert")/
    s/(^|[^.>:[:alnum:]_])(std::)?(exit|_exit|_Exit) *\(/\1exit_'"$secret"'(/g' $given/test >>"$unit"
printf '\n\nconst main_%s entry_%s = (main_%s)main;\n' "$secret" "$secret" "$secret" >>"$unit"
rm $given/test

libraries=-lm
! grep -q openssl/ "$file" "$unit" || libraries="-lcrypto -lm"
gcc -c -pipe -DTEST_MAIN="entry_$secret" -DTEST_FAIL="fail_$secret" -DTEST_EXIT="exit_$secret" \
    -o "/tmp/$secret/launcher.o" "${0%/*}/launcher.c"
ANSWER=$file "$compiler" -w -s -pipe -pthread -iquote . -Wl,--wrap=main -o "$out/main" "/tmp/$secret/launcher.o" "$unit" \
    "$@" $libraries 2>/tmp/messages || { sed "/^In file included from .tmp.$secret/d; s/_$secret//g" /tmp/messages >&2; exit 1; }
