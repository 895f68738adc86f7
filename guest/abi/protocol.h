/*
 * The frames that libmayfly and the guest kernel exchange over the vsock stream, little-endian and unpadded.
 * Like machine.h, a released version never changes. The host trusts nothing that the guest sends.
 *
 * The host starts processes and numbers them from 1. Each has four channels, which are byte streams: stdin,
 * stdout, stderr and messages. A template holds one process, PROTOCOL_MAIN_PROCESS, which is the image's
 * runner, or none if the image names no runner.
 *
 * Each version adds to the one before. Version 2 added EXECUTE. Version 3 added ACCOUNT, OFFER, PART, RESIZE,
 * INPUT, USER, HOLD and NEWS, the flags of SPAWN, EXECUTE and FILE, the id of CONFIGURE, and the file
 * operations from CHANGES on. A VM that starts from a template has the installed kernel, but a saved sandbox
 * may have a kernel of any version.
 */
#ifndef MAYFLY_ABI_PROTOCOL_H
#define MAYFLY_ABI_PROTOCOL_H

#include <stdint.h>

#define PROTOCOL_VERSION 3
#define PROTOCOL_PAYLOAD_MAX 65536
#define PROTOCOL_MAIN_PROCESS 1

/*
 * In a request, this number stands for the image's user: the one that ACCOUNT gave, or else the user and the
 * group 1000. SPAWN and FILE may also name root, or with PROTOCOL_USER_NAMED the user that USER last gave.
 */
#define PROTOCOL_USER_ID 1000
#define PROTOCOL_USER_NAMED 0xfffffffe

/*
 * On each channel the host may have this many bytes that CREDIT has not yet returned. The guest is held to
 * the same on connections only; its other output waits for the vsock stream.
 */
#define PROTOCOL_WINDOW (512 * 1024)

/* The host's window on an inbound connection. It is small, so that visitors cannot fill the guest's memory.
 */
#define PROTOCOL_INBOUND_WINDOW (64 * 1024)

enum protocol_stream {
    PROTOCOL_STDIN,
    PROTOCOL_STDOUT,
    PROTOCOL_STDERR,
    PROTOCOL_MESSAGES,
    PROTOCOL_STREAMS
};

#define PROTOCOL_CHANNEL(process, stream) ((uint32_t)(process)*PROTOCOL_STREAMS + (stream))
#define PROTOCOL_CONNECTION 0x80000000u /* set in the numbers of the channels that are connections */
#define PROTOCOL_INBOUND 0x40000000u    /* set as well if the host opened it, and not the guest */
#define PROTOCOL_IS_INBOUND(id) ((id) >= (PROTOCOL_CONNECTION | PROTOCOL_INBOUND))

struct protocol_frame {
    uint32_t size; /* of the payload that follows */
    uint16_t type;
    uint16_t flags;
    uint32_t id; /* a channel, a process or a request, by type */
};

enum protocol_type {
    /* Either way; id is a channel. Frames for a channel that is gone are ignored. */
    PROTOCOL_DATA = 1,
    PROTOCOL_END,    /* the sender will write no more */
    PROTOCOL_CREDIT, /* uint32_t: bytes consumed */
    PROTOCOL_CLOSE,  /* connections only: the sender has forgotten the channel */

    /* Host to guest. */
    PROTOCOL_CONFIGURE = 16, /* id: the most processes, or 0 for no change; flags: protocol_configure_flags */
    PROTOCOL_SPAWN,          /* id: the new process; struct protocol_spawn */
    PROTOCOL_SIGNAL,         /* id: a process; uint32_t signal; flags: PROTOCOL_SIGNAL_GROUP */
    PROTOCOL_FILE,           /* id: a request; struct protocol_file; flags: protocol_file_flags */
    PROTOCOL_PARK,           /* make MACHINE_CALL_PARK, between two frames; flags: PROTOCOL_PARK_TEMPLATE */
    PROTOCOL_CONNECTED,      /* id: a connection; int32_t: 0 or an errno */
    PROTOCOL_EXECUTE,        /* id: the new process; struct protocol_execute */
    PROTOCOL_ACCOUNT,        /* id: the image's user; flags: PROTOCOL_ACCOUNT_HOME; struct protocol_execute */
    PROTOCOL_PART,   /* id: the size of the next SPAWN's or EXECUTE's payload; an earlier part of that */
    PROTOCOL_RESIZE, /* id: a process that has a terminal; struct protocol_window */
    PROTOCOL_INPUT,  /* id: a process; bytes of its late input; flags: PROTOCOL_MORE, PROTOCOL_INPUT_OPEN */
    PROTOCOL_OFFER, /* id: a new inbound connection; uint16_t: a TCP port. The guest answers with CONNECTED */
    PROTOCOL_USER, /* id: a user; uint32_t for each group, the primary first; flags: PROTOCOL_USER_ANYWHERE */
    PROTOCOL_HOLD, /* id: a process that has a terminal; flags: 1 to stop its display until 0 or a restore */

    /* Guest to host. */
    PROTOCOL_SPAWNED = 32, /* id: a process; int32_t: its pid, or a negated errno (and then no EXITED) */
    PROTOCOL_EXITED,       /* id: a process; struct protocol_exit */
    PROTOCOL_FILE_REPLY,   /* id: the request; int32_t 0 or an errno, then data; flags: PROTOCOL_MORE */
    PROTOCOL_LOG,          /* a line of text from the kernel, if PROTOCOL_DEBUG is on */
    PROTOCOL_CONNECT,      /* id: a new connection; struct protocol_connect */
    PROTOCOL_NEWS,         /* id: a watcher that was made with PROTOCOL_FILE_ANNOUNCE, and has new changes */
};

enum protocol_configure_flags {
    PROTOCOL_FINISH_ON_EXIT = 1, /* make MACHINE_CALL_FINISH right after the main process's EXITED */
    PROTOCOL_DEBUG = 2,
    PROTOCOL_NETWORK = 4,      /* the host answers CONNECT; without this, nothing but loopback is reachable */
    PROTOCOL_KILL_ON_EXIT = 8, /* when the main process exits, kill those that it started */
};

#define PROTOCOL_SIGNAL_GROUP 1
#define PROTOCOL_USER_ANYWHERE 1     /* with all of root's rights */
#define PROTOCOL_OFFER_NO_LOOPBACK 1 /* only to a socket that listens on every address */
#define PROTOCOL_ACCOUNT_HOME 1      /* make /home/user if it is missing, and let that user write there */
#define PROTOCOL_PARK_TEMPLATE 1     /* first wait until every process is blocked, and map memory ahead */
#define PROTOCOL_MORE 1              /* more replies to this request, or more of this input, follow */

/* Of all the payload of a SPAWN or an EXECUTE. Linux gives a new program's strings as much. */
#define PROTOCOL_COMMAND_MAX (2 * 1024 * 1024)

/*
 * A flag of SPAWN and EXECUTE. The process's three streams are a new controlling terminal. What the host
 * writes to stdin is typed there, and what the terminal displays comes back as stdout.
 */
#define PROTOCOL_SPAWN_TERMINAL 1

/* Another flag of theirs. The program starts when its stdin has ended, and has that as a regular file. */
#define PROTOCOL_SPAWN_INPUT_FILE 2

/*
 * A flag of EXECUTE. Stdin is a regular file too, but the program starts without it. When the program first
 * looks at that file, the guest makes MACHINE_CALL_PARK. It then runs nothing, and its clocks stand still,
 * until INPUT has brought all of the file. INPUT needs no credit.
 */
#define PROTOCOL_SPAWN_LATE_INPUT 4

/* A flag of INPUT, for a process that is running: first put such a file in the place of its stdin. */
#define PROTOCOL_INPUT_OPEN 2

struct protocol_window {
    uint16_t rows, columns;
};

/* Then NUL-terminated strings: the directory, the program's path, the arguments, the environment. */
struct protocol_spawn {
    uint32_t user_id; /* the group too */
    uint32_t argument_count;
    uint32_t environment_count;
};

#define PROTOCOL_GROUPS_MAX 32
#define PROTOCOL_BAD_DIRECTORY                                                                               \
    1 /* a flag of the SPAWNED that answers EXECUTE: the errno is the directory's */

/*
 * Starts a job that is a plain command. A struct protocol_spawn and its strings follow, and EXECUTE differs
 * from SPAWN in three ways. The process has the groups given here. A program whose path has no slash is
 * looked for in the environment's PATH, and one that exists but whose interpreter does not gives ELIBACC. And
 * the new process takes the main process's place for PROTOCOL_FINISH_ON_EXIT.
 */
struct protocol_execute {
    uint32_t group_count;                 /* if 0, the user is as in SPAWN */
    uint32_t groups[PROTOCOL_GROUPS_MAX]; /* the first is the primary group */
};

struct protocol_exit {
    int32_t code;           /* if signal is 0 */
    uint32_t signal;        /* the one that killed it */
    uint32_t out_of_memory; /* want of memory ended it, or ended the child whose status it passed on */
};

/* Requests are served in order. A relative path starts at /home/user. */
enum protocol_file_operation {
    PROTOCOL_FILE_WRITE = 1, /* data follows the path. At offset 0, makes parents, and creates or truncates */
    PROTOCOL_FILE_READ,      /* replies with a regular file's bytes; EFBIG if it has more than `offset` */
    PROTOCOL_FILE_STAT,      /* replies with one entry; does not follow a last symbolic link */
    PROTOCOL_FILE_LIST,   /* replies with an entry for each name in a directory, none split across frames */
    PROTOCOL_FILE_MKDIR,  /* with parents; EEXIST if it is there */
    PROTOCOL_FILE_MOVE,   /* the new path, NUL-terminated, follows the path; makes parents */
    PROTOCOL_FILE_REMOVE, /* a directory goes with all that it holds */

    /*
     * Replies with an OCI layer: a tar of all that differs from the image; EFBIG if its files have more than
     * `offset`. The path is "/". The data of a failure, if any, is the path that caused it.
     */
    PROTOCOL_FILE_CHANGES,

    /*
     * Replies as LIST does, with an entry for each regular file under a directory, at any depth, that is not
     * just as the image has it. An entry's name is its path from that directory.
     */
    PROTOCOL_FILE_LIST_CHANGED,

    PROTOCOL_FILE_SET_TIME, /* `offset` is the time of modification, in signed nanoseconds since the epoch */

    PROTOCOL_FILE_FOLLOW, /* as STAT, but follows links; the entry's target is the path that they lead to */
    PROTOCOL_FILE_WHO,    /* replies with two uint32_t: the image's user, and that user's primary group */

    /* An item of metadata is a key, a NUL, a uint32_t size, and a value of that size. */
    PROTOCOL_FILE_GET_METADATA, /* replies with all of a file's items */
    PROTOCOL_FILE_ADD_METADATA, /* items follow the path */

    /*
     * In these, `offset` is the host's number for a watcher. TAKE_CHANGES replies with those since the last
     * time, or with EOVERFLOW once any has been lost. Each is a byte of protocol_change, a path from the
     * watched folder, and a NUL. The path "." is the folder, which is watched until it is moved or removed.
     */
    PROTOCOL_FILE_WATCH,
    PROTOCOL_FILE_TAKE_CHANGES,
    PROTOCOL_FILE_UNWATCH,
};

enum protocol_file_flags {
    /* Of WRITE. The file loses its metadata, and becomes the user's if that user could not have written it.
     */
    PROTOCOL_FILE_AS_NEW = 1,
    PROTOCOL_FILE_RECURSIVE = 2, /* of WATCH */
    PROTOCOL_FILE_ANNOUNCE = 4,  /* of WATCH: send NEWS, and forget the watcher when the VM is restored */
};

enum protocol_change {
    PROTOCOL_CHANGE_CREATE = 1, /* or moved here */
    PROTOCOL_CHANGE_WRITE,
    PROTOCOL_CHANGE_REMOVE,
    PROTOCOL_CHANGE_RENAME, /* moved away */
    PROTOCOL_CHANGE_ATTRIBUTES,
};

#define PROTOCOL_WATCHERS_MAX 128
#define PROTOCOL_CHANGES_MAX (4UL * 1024 * 1024) /* the bytes that one watcher holds */

#define PROTOCOL_METADATA_PREFIX "user.e2b."   /* of the extended attributes that hold it */
#define PROTOCOL_MODE_HAS_METADATA 0x80000000u /* set in the mode of an entry from STAT, FOLLOW or LIST */

/* As a FILE's user: root, whose new files and directories belong to the image's user. */
#define PROTOCOL_USER_INSTALLER 0xffffffff

/*
 * Then the path, NUL-terminated. The pieces of a WRITE follow each other. If the first finds no room for
 * `page_count` pages, all of them fail and the old file stays. The kernel of an older saved sandbox ignores
 * that member, and writes as much as fits.
 */
struct protocol_file {
    uint32_t operation;
    uint32_t user_id;
    uint64_t offset;
    uint32_t mode;       /* of a new file; 0 means 0644 */
    uint32_t page_count; /* the 4 KiB pages that all of a WRITE's pieces fill; 0 if it is not known */
};

/* Then the name and a symbolic link's target, without NULs. */
struct protocol_file_entry {
    uint64_t size;
    int64_t modified_ns;
    uint32_t mode;
    uint32_t user_id;
    uint32_t group_id;
    uint16_t name_size;
    uint16_t target_size;
};

enum protocol_connect_kind {
    PROTOCOL_CONNECT_TCP = 1,
    PROTOCOL_CONNECT_RESOLVER, /* DNS messages, each after a big-endian 16-bit length */
};

struct protocol_connect {
    uint16_t kind;
    uint16_t port;
    uint8_t address[16]; /* IPv6, or IPv4-mapped */
};

/*
 * A process reaches its message channel by this system call, not by a descriptor that its code could close:
 * syscall(PROTOCOL_SYSCALL, operation, buffer, size). READ is like read(2); WRITE sends everything. A forked
 * child gets EBADF. A message is a uint32_t count of fields, a uint32_t size for each, then the fields'
 * bytes; the first field names the message. The kernel does not look inside.
 */
#define PROTOCOL_SYSCALL 1000
enum protocol_syscall_operation {
    PROTOCOL_MESSAGE_READ,
    PROTOCOL_MESSAGE_WRITE
};

/* For a program that cannot make that call, read(2) and write(2) take this number, which no descriptor has.
 */
#define PROTOCOL_MESSAGE_DESCRIPTOR 0x7fff4d46

#endif
