/*
 * Who a task is, and what it may do, as credentials(7) and capabilities(7) describe it. Tasks share an
 * identity until one of them changes its own. The agent is root.
 */
#ifndef GUEST_TASK_CREDENTIALS_H
#define GUEST_TASK_CREDENTIALS_H

#include "lib/kernel.h"

#include <linux/capability.h>

#define GROUP_COUNT_MAX 65536
#define CAPABILITY_COUNT 41
#define CAPABILITY_BIT(capability) (1UL << (capability))
#define CAPABILITIES_ALL (CAPABILITY_BIT(CAPABILITY_COUNT) - 1)

struct file;
struct process;

struct ids {
    uint32_t real, effective, saved;
    uint32_t file; /* what the file system goes by */
};

static inline bool ids_include(const struct ids *ids, uint32_t id)
{
    return ids->real == id || ids->effective == id || ids->saved == id;
}

struct identity {
    unsigned references;
    uint16_t secure_bits;
    bool no_new_privileges;
    struct ids user, group;
    uint64_t effective, permitted, inheritable, bounding, ambient; /* sets of capabilities */
    unsigned group_count;
    uint32_t groups[]; /* in rising order */
};

bool caller_can(int capability);

/* The owner that new files get, and that the file system checks. */
uint32_t caller_user_id(void);
uint32_t caller_group_id(void);

/* True for caller_group_id and for the supplementary groups. */
bool caller_has_group(uint32_t group_id);

/* Whether the caller may look into a process's memory and files, by the rules of ptrace(2). */
bool caller_may_inspect(const struct process *process);

/*
 * For access(2): makes the four functions above answer for the real user, until it is called again with
 * false. The caller must not block in between.
 */
void caller_act_as_real_user(bool real);

/* Gives a process that has no task yet its user, and its groups, the primary one first. 0 or -ENOMEM. */
int process_set_user(struct process *process, uint32_t user_id, const uint32_t *groups, unsigned group_count);

extern struct identity identity_of_root;

/* Root has every capability, and any other user none. The primary group comes first. NULL without memory. */
struct identity *identity_create(uint32_t user_id, const uint32_t *groups, unsigned group_count);
struct identity *identity_hold(struct identity *identity);
void identity_release(struct identity *identity); /* takes NULL too */

/* A copy of the caller's identity, to be changed and then adopted or released; NULL without memory. */
struct identity *identity_draft(void);
void identity_adopt(struct identity *draft);

/*
 * Works out who the caller will be when it runs `program`, and gives a draft if that is a change. `is_secure`
 * says that the program will have rights which its environment must not steer. 0, -EPERM or -ENOMEM.
 */
int identity_for_program(struct file *program, struct identity **draft, bool *is_secure);

/* Serves the operations of prctl that are about privileges; -EINVAL for any other. */
long capability_control(int operation, unsigned long first, unsigned long second);

#endif
