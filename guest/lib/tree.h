/* Balanced binary trees, whose nodes lie inside what they order. A zeroed tree is empty. */
#ifndef GUEST_LIB_TREE_H
#define GUEST_LIB_TREE_H

#include "lib/kernel.h"

enum tree_side {
    TREE_LOWER,
    TREE_HIGHER
};

/* A zeroed node is in no tree. */
struct tree_node {
    struct tree_node *parent, *below[2];
};

struct tree {
    struct tree_node top; /* the root is its lower child */
};

/*
 * A node may keep a summary of its subtree. This function, unless it is NULL, is then called to make a node's
 * anew from its children's.
 */
typedef void tree_summarize(struct tree_node *node);

/* Adds the node after all those that it does not precede, so equal nodes stay in the order of their coming.
 */
void tree_add(struct tree *tree, struct tree_node *node,
              bool (*precedes)(const struct tree_node *node, const struct tree_node *other),
              tree_summarize *summarize);

void tree_remove(struct tree_node *node, tree_summarize *summarize);  /* does nothing if it is in no tree */
void tree_refresh(struct tree_node *node, tree_summarize *summarize); /* after a change to the node itself */

/* These give NULL past the end. */
struct tree_node *tree_first(const struct tree *tree);
struct tree_node *tree_step(const struct tree_node *node, enum tree_side side);

static inline struct tree_node *tree_root(const struct tree *tree)
{
    return tree->top.below[TREE_LOWER];
}

static inline bool tree_linked(const struct tree_node *node)
{
    return node->parent != NULL;
}

static inline void *tree_item_at(const struct tree_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}
#define tree_item(node, type, member) ((type *)tree_item_at(node, offsetof(type, member)))

#endif
