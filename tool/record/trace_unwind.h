/* Finds who led to a system call, by walking a stopped thread's stack. */
#ifndef ARCTALLY_TOOL_RECORD_TRACE_UNWIND_H
#define ARCTALLY_TOOL_RECORD_TRACE_UNWIND_H

#include "trace_modules.h"

struct origin {
    const char *symbol, *module; /* the module is "" unless it is an instrumented function */
    uint64_t address;
};

/* The symbols of origins that are no function. */
extern const char runtime_origin[], outside_origin[], unknown_origin[];

/* The innermost instrumented function, or the runtime if that comes first. `directory` is the
   profile's. */
struct origin find_origin(pid_t tid, struct code_map *map, int directory);

#endif
