# warm.sh: starts a JVM that compiles a sample again and again, and then waits for work. The `javac` that is then
# first on the PATH hands its work to that JVM.
set -eu
warm=/tmp/mayfly-warm helpers=${0%/*}
# A JVM reports these variables at each start.
[ -z "${JAVA_TOOL_OPTIONS+1}${_JAVA_OPTIONS+1}${JDK_JAVAC_OPTIONS+1}${JDK_JAVA_OPTIONS+1}" ] || exec sh
mkdir -p $warm/classes $warm/rehearsal
mkfifo $warm/words $warm/status
javac -d $warm/classes "$helpers/WarmCompiler.java" || exec sh

# javac's own launcher sets the two properties, which give the class path.
bin=$(dirname "$(readlink -f "$(command -v javac)")")
jvm='-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xss64m -Xmx1g'
{
    "$bin/java" $jvm -Xms64m -Xmn48m -XX:CompileThresholdScaling=0.1 -Dapplication.home="${bin%/*}" ${CLASSPATH:+"-Denv.class.path=$CLASSPATH"} \
        -cp $warm/classes WarmCompiler $warm "$helpers" >>$warm/output 2>>$warm/messages || true
    rm $warm/words
    echo ended >$warm/status
} &
read -r status <$warm/status
[ "$status" = 0 ] || exec sh
rm -r $warm/rehearsal
install -m 755 "$helpers/javac.sh" $warm/javac
WARM_FLAGS=$jvm PATH=$warm:$PATH exec sh
