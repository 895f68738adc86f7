/*
 * The set is recorded from a script of Mayfly's own, so it says nothing about anyone's job. That script does
 * next to nothing, so a VM is given hardly a page that its job would not have taken anyway.
 */
#include "working_set.h"
#include "vmm/library/list.h"
#include "vmm/library/places.h"

#include <fcntl.h>
#include <string.h>

#define SCRIPT "print()"
#define CELL "a = 1; print(a)"
#define SCRIPT_TIMEOUT_S 1

static bool find_path(char path[PATH_MAX], const struct opened_image *image)
{
    return path_format(path, "%s/" WORKING_SET_FOLDER "%s", places_cache_directory(),
                       strrchr(image->template.path, '/'));
}

bool working_set_is_a_cells(const struct opened_image *image)
{
    const char *module = NULL;
    while ((module = list_next(buffer_bytes(&image->preloads), module)) &&
           strcmp(module, MAYFLY_CELLS_MODULE) != 0)
        continue;
    return module;
}

static void run_script(struct mayfly_vm *vm)
{
    const struct mayfly_bytes none = bytes_of_string("");
    const struct mayfly_bytes fields[] = {bytes_of_string("run"), bytes_of_string(SCRIPT), none, none, none};
    const struct mayfly_bytes cell[] = {bytes_of_string("cell"), bytes_of_string(CELL), none};
    struct mayfly_message message = {fields, sizeof fields / sizeof *fields};
    if (working_set_is_a_cells(vm->image))
        message = (struct mayfly_message){cell, sizeof cell / sizeof *cell};
    vm->session.wants_pages = true;
    link_send(vm, LINK_LIST_PAGES, NULL, 0);
    mayfly_vm_send(vm, MAYFLY_MAIN, message);
    mayfly_vm_close_input(vm, MAYFLY_MAIN);
    for (struct mayfly_event event; mayfly_vm_next_event(vm, &event, -1);)
        if (event.type == MAYFLY_EVENT_MESSAGE && mayfly_message_is(&event.message, "done"))
            mayfly_vm_stop(vm);
}

void working_set_record(struct opened_image *image, const struct mayfly_pool_options *options)
{
    struct mayfly_error error;
    struct link_start start = {.mode = LINK_TEMPLATE, .namespaces = options->namespaces};
    struct mayfly_limits limits = {.timeout_s = SCRIPT_TIMEOUT_S, .wall_timeout_s = SCRIPT_TIMEOUT_S};
    struct mayfly_vm *vm = image->runner.size ? vm_create(image, start, -1, &error) : NULL;
    if (!vm)
        return;
    if (vm_begin(vm, &limits, MAYFLY_UNTIL_EXIT, buffer_bytes(&image->state), &error))
        run_script(vm);
    vm_destroy(vm);

    char path[PATH_MAX], directory[PATH_MAX];
    if (find_path(path, image) && path_directory(directory, path) && files_make_directories(directory, 0700))
        files_replace(AT_FDCWD, path, buffer_bytes(&image->working_set));
}

void working_set_load(struct opened_image *image)
{
    char path[PATH_MAX];
    struct buffer *set = &image->working_set;
    if (set->size)
        return;
    if (!find_path(path, image) || !files_read_whole(set, path) || set->size != sizeof(struct link_pages))
        buffer_free(set);
}

void working_set_offer(struct mayfly_vm *vm)
{
    const struct buffer *set = &vm->image->working_set;
    if (vm->session_count == 1 && set->size == sizeof(struct link_pages))
        link_send(vm, LINK_PAGES, set->data, set->size);
}
