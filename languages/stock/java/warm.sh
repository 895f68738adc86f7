# warm.sh: starts a warm javac if it can, and then runs its stdin.
set -eu
helpers=${0%/*} classes=/tmp/mayfly-warm/classes
# A JVM reports these variables at each start.
[ -z "${JAVA_TOOL_OPTIONS+1}${_JAVA_OPTIONS+1}${JDK_JAVAC_OPTIONS+1}${JDK_JAVA_OPTIONS+1}" ] || exec sh
mkdir -p $classes
javac -J-XX:TieredStopAtLevel=1 -d $classes "$helpers/WarmCompiler.java" || exec sh

# javac's own launcher sets the two properties, which give the class path.
bin=$(dirname "$(readlink -f "$(command -v javac)")")
flags='-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xss64m -Xmx1g'
exec sh "$helpers/serve.sh" javac "$flags" "$bin/java" $flags -Xms64m -Xmn48m -XX:CompileThresholdScaling=0.1 \
    -Dapplication.home="${bin%/*}" ${CLASSPATH:+"-Denv.class.path=$CLASSPATH"} -cp $classes WarmCompiler
