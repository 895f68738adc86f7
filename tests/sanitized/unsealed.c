/* Linked into the sanitized monitor only, in place of the seccomp filter, which the sanitizers would trip. */

void __wrap_jail_seal(void);

void __wrap_jail_seal(void)
{
}
