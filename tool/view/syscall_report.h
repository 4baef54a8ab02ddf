/* The system calls of a report, as tables and as JSON. */
#ifndef ARCTALLY_TOOL_VIEW_SYSCALL_REPORT_H
#define ARCTALLY_TOOL_VIEW_SYSCALL_REPORT_H

#include "tool/findings/syscalls.h"
#include "tool/util/destination.h"
#include "tool/util/json.h"

/* Members of a JSON object. */
void write_syscalls_json(struct json *json, const struct syscall_report *report);
/* Shows up to `limit` rows in each table. */
void print_syscalls(const struct destination *destination, const struct syscall_report *report,
                    size_t limit);

#endif
