# What the two emulated machines have in common: the one under QEMU (`run`, beside this file) and the one under
# Bochs (tests/intel/run). Both scripts read this file.

KERNEL_OPTIONS='console=ttyS0 loglevel=2 panic=-1 mitigations=off'

# make_initrd WORK KERNEL-FOLDER MODULES MOUNT BUILD COMMAND...: empties the folder WORK and makes WORK/initrd.
# MODULES has a line for each module to load, with its options. MOUNT is the shell code that mounts the host's files
# on /host; it finds devices in /devices. The machine runs COMMAND in the current folder and then powers off.
make_initrd() {
    local work=$1 kernel=$2 modules=$3 mount=$4 build=$5 module options
    shift 5
    rm -rf "$work"
    mkdir -p "$work/root/modules" "$build/test-home"
    cp "$(dirname "${BASH_SOURCE[0]}")/init" "$(command -v busybox)" "$work/root"
    echo "$modules" >"$work/root/modules/order"
    while read -r module options; do
        cp "$kernel/modules/$module" "$work/root/modules"
    done <<<"$modules"
    echo "$mount" >"$work/root/mount-host"
    cat >"$work/root/command" <<END
export PATH=/usr/bin:/usr/sbin:/bin:/sbin TERM=dumb TMPDIR=/dev/shm MAYFLY_TEST_BUILD=${build@Q}
cd ${PWD@Q} && mount -t tmpfs tmpfs ${build@Q}/test-home && ${*@Q}
echo "The lane's command exited with \$?."
stty onlcr # changes nothing, but waits until the console has sent all that was written
echo 0 >/proc/sys/kernel/printk
echo o >/proc/sysrq-trigger
sleep 60 2>/dev/null
END
    (cd "$work/root" && find . | busybox cpio -o -H newc 2>/dev/null) >"$work/initrd"
}

# command_succeeded LOG: reads the command's fate from what the machine wrote to its console.
command_succeeded() {
    grep -q "^The lane's command exited with 0\." "$1"
}
