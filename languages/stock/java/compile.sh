# compile.sh OUT FILE [WORD...]: compiles FILE into OUT, whatever its classes are called. The other words go to
# javac. It leaves in OUT/start the words that make java run the program.
set -eu
out=$1 file=$2
shift 2

compile() {
    javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData -J-Xss64m -J-Xmx1g -encoding UTF-8 \
        -proc:none -XDstringConcat=inline -d "$out" "$file" "$@" 2>/tmp/javac.log
}

# javac wants a public class to be in a file of its name.
rename_to() {
    [ "${file##*/}" = "$1.java" ] || { install -D "$file" "/tmp/java/$1.java" && file=/tmp/java/$1.java; }
}

kinds='(class|interface|enum|record)'
name=$(sed -nE "/^public +((final|abstract) +)*$kinds +([[:alnum:]_\$]+).*/ { s//\\4/p; q; }" "$file")
[ -z "$name" ] || rename_to "$name"
status=0
compile "$@" || status=$?
if [ $status != 0 ]; then
    name=$(sed -nE '/.* is public, should be declared in a file named (.*)\.java$/ { s//\1/p; q; }' /tmp/javac.log)
    [ -z "$name" ] || { rename_to "$name" && status=0 && compile "$@"; } || status=$?
fi
[ ! -s /tmp/javac.log ] || sed 's|^/tmp/java/||' /tmp/javac.log >&2
[ $status = 0 ] || exit $status

# A class file holds the name and the type of each method that it defines or calls. In this pattern a name is
# its tag, its size and its text. Only where that leaves a choice is javap needed, to tell the two apart.
find_main() {
    classes=$(LC_ALL=C grep -rlaP '\x01\x00\x04main' . | LC_ALL=C sort | while read -r class; do
        ! grep -qaF '([Ljava/lang/String;)V' "$class" || echo "${class%.class}"
    done | sed 's|^\./||' | tr / .)
    if [ "$(echo "$classes" | wc -l)" -gt 1 ]; then
        classes=$(javap -cp . $classes | awk '/^[^ ].*\{$/ { sub(/<.*/, ""); for (i = 1; i < NF; i++)
            if ($i ~ /^(class|interface)$/) { class = $(i + 1); break } } / static .*void main\(/ { print class }')
    fi
    for wanted in "$name" Main '.*'; do echo "$classes" | grep -Ex "(.*\.)?$wanted" || true; done | head -n 1
}

# Most programs need none of that: only the class that is named as their file mentions a `main`.
cd "$out"
name=${file##*/}
name=${name%.java}
main=
[ "$(LC_ALL=C exec grep -rlaP '\x01\x00\x04main' .)" = "./$name.class" ] || main=$(find_main)
printf -- '%s-cp "%s" %s\n' "${ONLINE_JUDGE:+-DONLINE_JUDGE=true }" "$out${CLASSPATH:+:$CLASSPATH}" "${main:-$name}" >start
