/* The code that traced processes have mapped, and whose code it is. */
#ifndef ARCTALLY_TOOL_RECORD_TRACE_MODULES_H
#define ARCTALLY_TOOL_RECORD_TRACE_MODULES_H

#include "lib/base/maps.h"
#include "tool/symbols/binary.h"

#include <elfutils/libdw.h>
#include <sys/stat.h>

/* One file, shared by all processes that map it. */
struct traced_module {
    struct traced_module *next;
    uint64_t inode;
    struct timespec changed;
    const char *name, *path;
    struct binary binary; /* `elf` is NULL if it can't be read */
    Dwarf_CFI *unwind_data;
    bool is_instrumented;
    uint64_t runtime_start, runtime_end;
    const struct description *symbols, *functions, *description;
};

struct code_range {
    uint64_t start, end, bias;
    struct traced_module *module;
};

/* One process's executable mappings. Starts zeroed. */
struct code_map {
    struct code_range *ranges;
    size_t count;
    bool is_current; /* clear this when they may have changed */
    bool has_instrumented_code;
    bool was_doubted; /* it has been read again, for code that it lacked */
    uint64_t arena;   /* the ID of one that it maps, or 0 */
};

/* The file may be in another mount namespace, or deleted. Returns a path to free, or NULL. */
char *locate_mapped_file(pid_t tid, const struct mapped_range *range, struct stat *status);

/* Returns false if the process may not be looked into. */
bool code_map_refresh(struct code_map *map, pid_t tid);
const struct code_range *code_map_find(const struct code_map *map, uint64_t address);

/* All its functions, named or not; or NULL. */
const struct description *module_functions(struct traced_module *module);

/* These take link-time addresses. The runtime's code includes the plugin's stubs that load it. */
bool is_runtime_code(const struct traced_module *module, uint64_t address);
/* Returns the module's description, or NULL until the runtime has stored one in `directory`. */
const struct description *stored_description(struct traced_module *module, int directory);

#endif
