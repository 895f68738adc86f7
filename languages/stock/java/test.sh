# test.sh OUT FILE [WORD...]: compiles the answer in FILE and its test as one file, beside a launcher.
set -eu
out=$1 file=$2
shift 2
given=/tmp/mayfly-test
read -r secret </proc/sys/kernel/random/uuid
secret=${secret##*-}
mkdir /tmp/java

# The test's `main` and its class Main get names that the answer's examples cannot have.
renames="s/\\bvoid +main *\\(/void main_$secret(/; s/\\bSystem\\.exit *\\(/Launcher_$secret.exit(/g"
! grep -qE '\bclass +Main\b' $given/test || renames="$renames; s/\\bMain\\b/Main_$secret/g"
import='^([[:space:]]*import +[[:alnum:]_.* ]+;)+'
{
    grep -ohE "$import" "$file" $given/test | tr -d '\r\n'
    { cat "$file" && echo && sed -E "$renames" $given/test; } | sed -E "s/$import//; s/^package +[[:alnum:]_.]+;//
        s/^([[:space:]]*)public +(((final|abstract|sealed) +)*(class|interface|enum|record) )/\\1\\2/"
} >/tmp/java/Main.java
sed "s/SECRET/$secret/g" "${0%/*}/Launcher.java" >"/tmp/java/Launcher_$secret.java"

path=${CLASSPATH:+$CLASSPATH:}/usr/share/java/javatuples.jar
mkdir "$out/classes"
javac -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -J-XX:-UsePerfData -J-Xss64m -J-Xmx1g -encoding UTF-8 -nowarn \
    -proc:none -cp "$path" -sourcepath . -d "$out/classes" "$@" /tmp/java/*.java 2>/tmp/messages ||
    { sed "s|^/tmp/java/||; s/_$secret//g" /tmp/messages >&2; exit 1; }

cd "$out/classes"
mv "Launcher_$secret"*.class ..
for class in Arrays Boolean Collections Math Objects; do
    set -- *\$"$class.class"
    if { [ -e "$class.class" ] || [ -e "$1" ]; } && grep -qE "\\b$class\\." $given/test &&
        ! grep -qw "class $class" $given/test $given/prompt; then
        echo "error: the answer's class $class hides the library's, which the test uses" >&2
        exit 1
    fi
done
# The classes inside `main` name it too, and come before its own in this order.
main=$(grep -laF "main_$secret" ./*.class | LC_ALL=C sort | tail -n 1)
[ -n "$main" ] || { echo "error: the test's main was not compiled" >&2; exit 1; }
# A pool that only the answer has left open is not waited for.
! grep -qE 'Thread\b[^.]|Thread\.of|Executor|Timer' $given/test || waits=waits
echo "-cp \"$out:$path\" Launcher_$secret $out/classes/ $(basename "$main" .class) ${waits-}" >../start
