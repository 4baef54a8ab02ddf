/* The system calls of a report: added up by name, and within that by the function that led there.
 */
#ifndef ARCTALLY_TOOL_VIEW_SYSCALL_REPORT_H
#define ARCTALLY_TOOL_VIEW_SYSCALL_REPORT_H

#include "tool/input/profile.h"
#include "tool/util/destination.h"
#include "tool/util/json.h"

struct syscall_figures {
    uint64_t calls, errors, nanoseconds;
};

struct syscall_row {
    const char *name;
    uint32_t number; /* the lowest, where maps differ */
    const char *function, *module;
    uint64_t address;
    struct syscall_figures figures;
};

/* Lists of struct syscall_row, with the longest time first. */
struct syscall_report {
    struct table by_call, by_function;
    struct syscall_figures sum;
};

/* Adds to the profile's warnings. */
bool syscall_report_read(struct profile *profile, struct syscall_report *report,
                         struct failure *failure);

/* Members of a JSON object. */
void write_syscalls_json(struct json *json, const struct syscall_report *report);
/* Shows up to `limit` rows in each table. */
void print_syscalls(const struct destination *destination, const struct syscall_report *report,
                    size_t limit);

#endif
