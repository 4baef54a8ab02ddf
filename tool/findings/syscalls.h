/* System calls, added up by name, and within that by the function that led there. */
#ifndef ARCTALLY_TOOL_FINDINGS_SYSCALLS_H
#define ARCTALLY_TOOL_FINDINGS_SYSCALLS_H

#include "tool/model/model.h"

struct syscall_figures {
    uint64_t calls, errors, nanoseconds;
};

struct syscall_row {
    uint64_t key[2];
    const char *name;
    uint32_t number; /* the lowest, where machines differ */
    const char *function, *module;
    struct syscall_figures figures;
};

/* Lists of struct syscall_row, with the longest time first. */
struct syscall_report {
    struct table by_call, by_function;
    struct syscall_figures sum;
};

/* Of the stacks that hold a selected function, or of all if `is_selected` is NULL. */
struct syscall_report find_syscalls(const struct model *model, const bool *is_selected);

#endif
