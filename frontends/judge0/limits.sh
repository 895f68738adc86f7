# Runs in the guest as `sh -c SCRIPT sh STACK_KIB FILE_BLOCKS JOIN COMMAND...`. An empty word asks for nothing.
[ -z "$1" ] || ulimit -s "$1" || exit 126
[ -z "$2" ] || ulimit -f "$2" || exit 126
[ -z "$3" ] || exec 2>&1
shift 3
exec "$@"
