/* The sampled stacks by function alone: threads, addresses and clones are merged. */
#ifndef ARCTALLY_TOOL_MODEL_CALL_TREE_H
#define ARCTALLY_TOOL_MODEL_CALL_TREE_H

#include "model.h"

/* A parent precedes its children. Every node has time, in itself or below. */
struct call_node {
    uint32_t parent; /* or NO_INDEX */
    uint32_t function;
    uint64_t is_inlined;    /* as wide as this, the key has no padding */
    struct figures figures; /* only its own */
};

struct call_tree {
    const struct call_node *nodes;
    size_t node_count;
    uint32_t *stack; /* filled by call_tree_stack */
    /* In a tree of stacks, where each of the model's nodes that has time went. */
    const uint32_t *of_stack_node;
};

/* A function that is its own parent, with no arc to itself, has only gone on in a clone. */
bool continues_parent(const struct model *model, const struct stack_node *node);

/* For a figure in code, it is the model's tree of instructions. */
struct call_tree tree_for(const struct model *model, enum figure figure);

/* Puts the nodes from `node` up to its root in tree->stack, and returns their number. */
size_t call_tree_stack(const struct call_tree *tree, size_t node);

#endif
