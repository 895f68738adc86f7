/* A system call, for musl's assembly files; syscall_arch.h has the same for C.
 *
 * Mayfly's kernel runs in ring 3 and names its entry in AT_SYSINFO. A jump there costs a small part of what
 * the instruction does, and unlike a call it leaves the stack alone, which the red zone, vfork and
 * __unmapself rely on. The kernel returns to %rcx, and restarts a call at %rcx - 2: the instruction. Linux
 * gives no AT_SYSINFO on x86-64, so there the instruction is always used. */
.hidden __sysinfo
.macro enter_kernel
	mov __sysinfo(%rip),%r11
	lea .Lreturn\@(%rip),%rcx
	test %r11,%r11
	jz .Linstruction\@
	jmp *%r11
.Linstruction\@:
	syscall
.Lreturn\@:
.endm
