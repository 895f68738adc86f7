# warm.sh: starts a warm tsc if it can, and then runs its stdin.
exec sh "${0%/*}/serve.sh" tsc '' node --expose-gc "${0%/*}/warm_compiler.cjs" "$(readlink -f "$(command -v tsc)")"
