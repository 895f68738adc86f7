/* Looking up and listing names through a stack of directories. */
#include "fs/overlay.h"

#include <dirent.h>
#include <sys/stat.h>

#define OPAQUE_NAME "overlay.opaque"
#define POSITION_DEPTH_SHIFT 32

static bool is_whiteout(const struct erofs_status *status)
{
    return S_ISCHR(status->mode) && !status->device;
}

/* 1, 0 or -EIO. */
static int check_opaque(erofs_node_t directory)
{
    struct erofs_attribute attribute;
    size_t position = 0;
    int result;

    while ((result = erofs_next_attribute(directory, &position, &attribute)) > 0) {
        if (!strcmp(attribute.prefix, "trusted.") && attribute.name_length == strlen(OPAQUE_NAME) &&
            !memcmp(attribute.name, OPAQUE_NAME, attribute.name_length))
            return attribute.value_size == 1 && attribute.value[0] == 'y';
    }
    return result;
}

int overlay_extend(erofs_node_t *stack, erofs_node_t directory)
{
    size_t count = 0;

    while (stack[count])
        count++;

    int opaque = count ? check_opaque(stack[count - 1]) : 0;
    if (opaque)
        return MIN(opaque, 0);
    stack[count] = directory;
    stack[count + 1] = 0;
    return 1;
}

/* A lower layer in which the name is not a directory ends the stack, as an opaque directory does. */
static int stack_lower(const erofs_node_t *below, const char *name, size_t length, erofs_node_t *found)
{
    int result = 1;

    for (; *below && result > 0; below++) {
        struct erofs_status status;
        erofs_node_t node;

        if (erofs_find(*below, name, length, &node) || (node && erofs_read_status(node, &status)))
            return -EIO;
        if (node)
            result = S_ISDIR(status.mode) ? overlay_extend(found, node) : 0;
    }
    return MIN(result, 0);
}

int overlay_find(const erofs_node_t *stack, const char *name, size_t length,
                 erofs_node_t found[OVERLAY_STACK_SIZE], struct erofs_status *status)
{
    found[0] = found[1] = 0;
    while (*stack && !found[0]) {
        if (erofs_find(*stack++, name, length, &found[0]))
            return -EIO;
    }
    if (!found[0])
        return 0;
    if (erofs_read_status(found[0], status))
        return -EIO;
    if (is_whiteout(status))
        found[0] = 0;
    return S_ISDIR(status->mode) ? stack_lower(stack, name, length, found) : 0;
}

/* Whether a name in the layer `depth` of a stack is one to list: 1, 0 or -EIO. */
static int check_shown(const erofs_node_t *stack, size_t depth, const struct erofs_name *name)
{
    if (name->text[0] == '.' && (name->length == 1 || (name->length == 2 && name->text[1] == '.')))
        return 0;
    for (size_t above = 0; above < depth; above++) {
        erofs_node_t node;
        int error = erofs_find(stack[above], name->text, name->length, &node);

        if (error || node)
            return error;
    }
    if (name->type != DT_CHR && name->type != DT_UNKNOWN)
        return 1;

    struct erofs_status status;
    return erofs_read_status(name->node, &status) ? -EIO : !is_whiteout(&status);
}

int overlay_list(const erofs_node_t *stack, uint64_t *position, struct erofs_name *name)
{
    uint64_t first_depth = *position >> POSITION_DEPTH_SHIFT;

    for (size_t depth = 0; stack[depth]; depth++) {
        uint32_t within = depth == first_depth ? *position : 0;
        int result = 0;

        for (; depth >= first_depth && (result = erofs_list(stack[depth], &within, name)) > 0; within++) {
            result = check_shown(stack, depth, name);
            if (result)
                break;
        }
        if (result > 0)
            *position = depth << POSITION_DEPTH_SHIFT | within;
        if (result)
            return result;
    }
    return 0;
}
