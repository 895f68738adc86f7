/* The system calls that the kernel makes of its own file system. They take kernel pointers as well. */
#ifndef GUEST_FS_CALLS_H
#define GUEST_FS_CALLS_H

#include "fs/file.h"

long sys_open(const char *path, int flags, mode_t mode);
long sys_read(int descriptor, void *buffer, size_t size);
long sys_pwrite64(int descriptor, const void *buffer, size_t size, int64_t offset);
long sys_getdents64(int descriptor, void *buffer, unsigned size);
long sys_newfstatat(int directory, const char *path, struct stat *user_status, int flags);
long sys_readlinkat(int directory, const char *path, char *buffer, int size);
long sys_openat(int directory, const char *path, int flags, mode_t mode);
long sys_access(const char *path, int access);
long sys_mkdir(const char *path, mode_t mode);
long sys_unlinkat(int directory, const char *path, int flags);
long sys_utimensat(int directory, const char *path, const struct timespec *user_times, int flags);
long sys_fchown(int descriptor, uint32_t user_id, uint32_t group_id);
long sys_setxattr(const char *path, const char *name, const void *value, size_t size, int flags);
long sys_rename(const char *from, const char *to);

#endif
