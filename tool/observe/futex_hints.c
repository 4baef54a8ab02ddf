#include "futex_hints.h"

#include "tool/record/tracee.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

enum { LIBRARY_FRAMES = 12 };

/* Parts of the symbols of functions that wait. */
static const char *const parts[PRIMITIVES][5] = {
    [POSIX_MUTEX] = {"pthread_mutex_", "mtx_lock", "mtx_timedlock"},
    [POSIX_RWLOCK] = {"pthread_rwlock_"},
    [POSIX_CONDITION] = {"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait"},
    [POSIX_JOIN] = {"pthread_join", "pthread_timedjoin", "pthread_clockjoin", "thrd_join"},
    [POSIX_SEMAPHORE] = {"sem_wait", "sem_timedwait", "sem_clockwait"},
    [POSIX_BARRIER] = {"pthread_barrier_"},
    [POSIX_ONCE] = {"pthread_once", "call_once"},
    [STD_FUTURE] = {"ZNSt28__atomic_futex_unsigned_base"},
    [STD_GUARD] = {"__cxa_guard_acquire"},
    [STD_LATCH] = {"ZNKSt5latch"},
    [STD_BARRIER] = {"ZNKSt7barrier", "ZNKSt14__tree_barrier"},
    [STD_SEMAPHORE] = {"ZNSt18counting_semaphore", "ZNSt18__atomic_semaphore"},
    [STD_ATOMIC] = {"ZNKSt6atomic", "ZNKSt13__atomic_base", "ZNKSt11atomic_flag",
                    "ZNKSt12__atomic_ref", "ZNKSt14__atomic_float"},
};

static enum primitive primitive_named(const char *symbol, bool is_raw)
{
    enum primitive end = is_raw ? PRIMITIVES : STD_FUTURE;

    for (enum primitive at = is_raw ? STD_FUTURE : POSIX_MUTEX; symbol && at < end; at++)
        for (size_t i = 0; i < COUNT_OF(*parts) && parts[at][i]; i++)
            if (strstr(symbol, parts[at][i]))
                return at;
    return UNKNOWN_PRIMITIVE;
}

static enum primitive read_inlined_primitive(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias = 0;
    Dwarf_Attribute attribute;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias), *innermost = NULL,
              *scopes = NULL;
    enum primitive found = UNKNOWN_PRIMITIVE;
    /* Past an inlined function, the first call lists the scopes of its definition. */
    int count = unit && dwarf_getscopes(unit, address - bias, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;

    for (int i = 0; i < count && !found; i++)
        found = primitive_named(
            dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute)),
            true);
    free(innermost);
    free(scopes);
    return found;
}

/* Most of C++'s waits are inlined. Debug data is slow to read, so the result is kept. */
static enum primitive inlined_primitive(const struct traced_module *module, uint64_t address)
{
    struct note {
        const struct traced_module *module;
        uint64_t address;
        enum primitive primitive;
        bool is_read;
    };
    LASTING_TABLE(known, struct note, primitive);
    struct note *note = record_for(&known, &(struct note){.module = module, .address = address});
    if (!note->is_read)
        note->primitive = read_inlined_primitive(module->binary.module, address);
    note->is_read = true;
    return note->primitive;
}

/* A library's inner functions may have no symbol, but instrumented code says what it calls. */
static const char *import_called_at(const struct description *description, uint64_t address)
{
    const struct module_site *site =
        find_at_or_before(description->sites, description->site_count, sizeof *site, address);

    return site && site->kind == SITE_IMPORT && address - site->address < LONGEST_DIRECT_CALL
               ? description->strings + description->imports[site->import_index].name
               : NULL;
}

static const char *symbol_at(struct traced_module *module, uint64_t address)
{
    const struct description *description = module_functions(module);
    const struct module_function *function = function_containing(description, address);

    return function ? description->strings + function->name : "";
}

struct futex_hint find_futex_hint(const struct blocked_thread *blocked)
{
    struct futex_hint hint = {0};

    for (size_t i = 0; !hint.primitive && i < min_of(blocked->stack.depth, LIBRARY_FRAMES); i++) {
        const struct code_range *range =
            code_map_find(&blocked->thread->process->map, blocked->stack.addresses[i]);
        if (!range)
            continue;
        struct traced_module *module = range->module;
        uint64_t address = blocked->stack.addresses[i] - range->bias;
        const char *symbol = symbol_at(module, address);
        if (i == 0) {
            hint.is_raw = strcmp(symbol, "syscall") == 0;
            hint.is_c_library = !hint.is_raw && (has_prefix(module->name, "libc.so") ||
                                                 strstr(symbol, "lll_lock_wait"));
        }
        const struct description *description = stored_description(module, blocked->directory);
        if (!is_instrumented(function_containing(description, address))) {
            hint.primitive = primitive_named(symbol, hint.is_raw);
            continue;
        }
        hint.primitive = primitive_named(import_called_at(description, address), hint.is_raw);
        if (!hint.primitive && hint.is_raw)
            hint.primitive = inlined_primitive(module, address);
        if (!hint.is_raw || !is_std_symbol(symbol))
            break;
        if (!hint.primitive)
            hint.primitive = primitive_named(symbol, true);
    }
    return hint;
}
