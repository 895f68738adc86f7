# The numbers and names of Linux's system calls, for the guest's kernel. They come from the pinned musl, as
# the guest's programs' do, so that the kernel is the same whatever the age of this machine's headers.
list() {
    sed -n "s/^#define __NR_\([a-z0-9_]*\)\s*\([0-9]*\)\s*$/$1/p" musl/arch/x86_64/bits/syscall.h.in
}
list '#define SYS_\1 \2' >"$OUT/syscall_numbers.h"
list '[\2] = "\1",' >"$OUT/syscall_names.h"
