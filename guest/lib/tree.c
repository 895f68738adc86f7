/*
 * These are treaps: each node has a rank that looks random, and is never below one of lower rank. That keeps
 * the depth near the logarithm of the count. The rank is a hash of the node's address, so it takes no room.
 */
#include "lib/tree.h"

static uint64_t rank_of(const struct tree_node *node)
{
    uint64_t hash = (uintptr_t)node * 0x9e3779b97f4a7c15UL;
    return (hash ^ hash >> 32) * 0xd6e8feb86659fd93UL;
}

static enum tree_side side_of(const struct tree_node *node)
{
    return node->parent->below[TREE_HIGHER] == node;
}

static void attach(struct tree_node *parent, enum tree_side side, struct tree_node *child)
{
    parent->below[side] = child;
    if (child)
        child->parent = parent;
}

/* Puts a node in its parent's place, and keeps the order. */
static void lift(struct tree_node *node, tree_summarize *summarize)
{
    struct tree_node *parent = node->parent;
    enum tree_side side = side_of(node);
    attach(parent->parent, side_of(parent), node);
    attach(parent, side, node->below[!side]);
    attach(node, !side, parent);
    if (summarize)
        summarize(parent);
}

void tree_refresh(struct tree_node *node, tree_summarize *summarize)
{
    for (; summarize && node->parent; node = node->parent)
        summarize(node);
}

void tree_add(struct tree *tree, struct tree_node *node,
              bool (*precedes)(const struct tree_node *node, const struct tree_node *other),
              tree_summarize *summarize)
{
    struct tree_node *parent = &tree->top;
    enum tree_side side = TREE_LOWER;
    while (parent->below[side]) {
        parent = parent->below[side];
        side = precedes(node, parent) ? TREE_LOWER : TREE_HIGHER;
    }
    *node = (struct tree_node){0};
    attach(parent, side, node);
    while (node->parent != &tree->top && rank_of(node) > rank_of(node->parent))
        lift(node, summarize);
    tree_refresh(node, summarize);
}

void tree_remove(struct tree_node *node, tree_summarize *summarize)
{
    if (!node->parent)
        return;
    struct tree_node **below = node->below;
    while (below[TREE_LOWER] && below[TREE_HIGHER])
        lift(below[rank_of(below[TREE_HIGHER]) > rank_of(below[TREE_LOWER])], NULL);
    attach(node->parent, side_of(node), below[TREE_LOWER] ?: below[TREE_HIGHER]);
    tree_refresh(node->parent, summarize);
    *node = (struct tree_node){0};
}

static struct tree_node *outermost(struct tree_node *node, enum tree_side side)
{
    while (node && node->below[side])
        node = node->below[side];
    return node;
}

struct tree_node *tree_first(const struct tree *tree)
{
    return outermost(tree_root(tree), TREE_LOWER);
}

struct tree_node *tree_step(const struct tree_node *node, enum tree_side side)
{
    if (node->below[side])
        return outermost(node->below[side], !side);
    while (node->parent->parent && side_of(node) == side)
        node = node->parent;
    return node->parent->parent ? node->parent : NULL;
}
