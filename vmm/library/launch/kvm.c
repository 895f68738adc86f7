/* Opens /dev/kvm, says how to get it, and tells which kind of KVM it is. */
#include "common/error.h"
#include "monitor.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

int kvm_open(struct mayfly_error *error)
{
    int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (fd >= 0 && ioctl(fd, KVM_GET_API_VERSION, 0) == KVM_API_VERSION)
        return fd;
    int cause = fd < 0 ? errno : ENODEV;
    if (fd >= 0)
        close(fd);

    if (cause == EMFILE || cause == ENFILE || cause == ENOMEM)
        error_from_errno(error, "cannot open /dev/kvm");
    else if (cause == EACCES || cause == EPERM)
        mayfly_fail(
            error, MAYFLY_ERROR_NO_KVM,
            "Mayfly needs /dev/kvm, and this user may not open it. Run `sudo usermod -aG kvm $USER` and "
            "log in again. Start a container with `--device /dev/kvm --group-add $(stat -c %%g "
            "/dev/kvm)`.");
    else
        mayfly_fail(
            error, MAYFLY_ERROR_NO_KVM,
            "Mayfly needs /dev/kvm, and cannot use it here (%s). On your own machine, turn on "
            "virtualisation (VT-x or AMD-V) in the firmware and run `sudo modprobe kvm_intel` or `sudo "
            "modprobe kvm_amd`. In a cloud, choose a bare-metal machine or turn on nested "
            "virtualisation. Start a container with `--device /dev/kvm`.",
            strerror(cause));
    return -1;
}

bool mayfly_kvm_check(struct mayfly_error *error)
{
    int fd = kvm_open(error);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

const char *mayfly_kvm_backend(void)
{
    static const char *const modules[] = {"/sys/module/kvm_pvm", "/sys/module/kvm_intel",
                                          "/sys/module/kvm_amd"};
    for (size_t i = 0; i < sizeof modules / sizeof *modules; i++)
        if (access(modules[i], F_OK) == 0)
            return strrchr(modules[i], '/') + 1;
    return "unknown";
}
