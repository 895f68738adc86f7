/* What the files that serve PROTOCOL_FILE share. */
#ifndef GUEST_HOST_FILE_REQUEST_H
#define GUEST_HOST_FILE_REQUEST_H

#include "abi/protocol.h"
#include "lib/kernel.h"

#include <linux/limits.h>
#include <time.h>

#define REPLY_DATA_MAX (PROTOCOL_PAYLOAD_MAX - sizeof(int32_t))
#define ENTRY_SIZE_MAX (sizeof(struct protocol_file_entry) + NAME_MAX + PATH_MAX)

struct request {
    uint32_t id;
    uint16_t flags;
    const struct protocol_file *header;
    const char *path;
    const char *rest; /* what follows the path */
    size_t rest_size;
    struct reply *reply; /* NULL until there is data */
    size_t capacity, filled;
};

struct reply {
    int32_t error; /* set only for a failure that the data explains */
    char data[];
};

int reserve_reply(struct request *request, uint64_t size); /* 0 or -ENOMEM */
void send_reply(struct request *request, uint16_t flags);
int64_t to_nanoseconds(struct timespec time);

int make_parents(const char *path);
int open_regular(const char *path, int flags, mode_t mode);

/* file_write.c */
int write_file(struct request *request);

/* file_metadata.c */
struct inode;
bool has_metadata(const struct inode *inode);
int drop_metadata(struct inode *inode);
int get_metadata(struct request *request);
int add_metadata(struct request *request);

/* file_watch.c */
int start_watching(struct request *request);
int take_changes(struct request *request);
int stop_watching(struct request *request);

/* PROTOCOL_FILE_CHANGES and PROTOCOL_FILE_LIST_CHANGED. */
int send_changes(struct request *request);
int list_changed(struct request *request);

#endif
