/* Circular doubly linked lists. A zeroed list is empty and a zeroed link is on no list. */
#ifndef GUEST_LIB_LIST_H
#define GUEST_LIB_LIST_H

#include "lib/kernel.h"

struct list {
    struct list *next, *previous;
};

static inline bool list_empty(const struct list *list)
{
    return !list->next || list->next == list;
}

/* Given a list, adds at its tail; given a link, adds before it. */
static inline void list_append(struct list *list, struct list *link)
{
    if (!list->next)
        list->next = list->previous = list;
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline bool list_linked(const struct list *link)
{
    return link->next != NULL;
}

/* Does nothing to a link that is on no list. */
static inline void list_remove(struct list *link)
{
    if (!link->next)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->next = link->previous = NULL;
}

static inline void *list_item(const struct list *list, struct list *link, size_t offset)
{
    return link && link != list ? (char *)link - offset : NULL;
}

/* These give NULL past the end. */
#define list_first(list, type, member) ((type *)list_item(list, (list)->next, offsetof(type, member)))
#define list_last(list, type, member) ((type *)list_item(list, (list)->previous, offsetof(type, member)))
#define list_after(list, item, type, member)                                                                 \
    ((type *)list_item(list, (item)->member.next, offsetof(type, member)))

/* Both loops declare `item`. The body of list_for_each_safe may remove it from the list. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define list_for_each(item, list, type, member)                                                              \
    for (type *item = list_first(list, type, member); item; item = list_after(list, item, type, member))
#define list_for_each_safe(item, list, type, member)                                                         \
    for (type *item = list_first(list, type, member), *item##_next;                                          \
         item && (item##_next = list_after(list, item, type, member), true); item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)

#endif
