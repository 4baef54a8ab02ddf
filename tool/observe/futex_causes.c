#include "futex_causes.h"

#include "lib/layout/names.h"
#include "tool/record/tracee.h"
#include "tool/symbols/names.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <pthread.h>

enum { LIBRARY_FRAMES = 8, CONTENDED = 2, LARGEST_LOCK = 64 };

_Static_assert(offsetof(pthread_mutex_t, __data.__owner) == MUTEX_OWNER_OFFSET,
               "as the runtime has it");

/* Parts of the names of functions that wait. */
static const struct {
    const char *part;
    enum wait_kind kind;
    const char *what;
} hints[] = {
    {"rwlock", WAIT_RWLOCK, ""},
    {"_cond_wait", WAIT_CONDITION, ""},
    {"_cond_timedwait", WAIT_CONDITION, ""},
    {"_cond_clockwait", WAIT_CONDITION, ""},
    {"condition_variable", WAIT_CONDITION, ""},
    {"atomic_futex", WAIT_CONDITION, ""},
    {"join", WAIT_JOIN, ""},
    {"mutex_", WAIT_MUTEX, ""},
    {"mtx_", WAIT_MUTEX, ""},
    {"sem_", WAIT_OTHER, "the semaphore "},
    {"barrier", WAIT_OTHER, "the barrier "},
};

/* A library's inner functions may have no symbol, but instrumented code says what it calls. */
static const char *function_at(const struct blocked_thread *blocked, uint64_t address, bool *is_own)
{
    const struct code_range *range = code_map_find(&blocked->thread->process->map, address);

    if (!range)
        return "";
    address -= range->bias;
    const struct description *description = stored_description(range->module, blocked->directory);
    *is_own = is_instrumented(function_containing(description, address));
    if (*is_own) {
        const struct module_site *site =
            find_at_or_before(description->sites, description->site_count, sizeof *site, address);
        return site && site->kind == SITE_IMPORT && address - site->address < LONGEST_DIRECT_CALL
                   ? description->strings + description->imports[site->import_index].name
                   : "";
    }
    description = module_functions(range->module);
    const struct module_function *function = function_containing(description, address);
    return function ? description->strings + function->name : "";
}

static struct cause hinted_cause(const struct blocked_thread *blocked)
{
    bool is_own = false;

    for (size_t depth = 0; !is_own && depth < min_of(blocked->stack.depth, LIBRARY_FRAMES);
         depth++) {
        const char *name = function_at(blocked, blocked->stack.addresses[depth], &is_own);
        for (size_t i = 0; i < COUNT_OF(hints); i++)
            if (strstr(name, hints[i].part))
                return (struct cause){.kind = hints[i].kind, .object = hints[i].what};
    }
    return (struct cause){.object = "the futex "};
}

/* A look-up goes through all of a module's symbols, so its result is kept. */
struct variable {
    const struct traced_module *module;
    uint64_t address;
    const char *name;
    uint64_t offset, size;
};

static const struct variable *variable_at(const struct traced_module *module, uint64_t address)
{
    static struct zone zone;
    static struct table known;
    GElf_Sym symbol;

    if (!known.zone)
        known = KEYED_TABLE(&zone, struct variable, name);
    struct variable *variable =
        checked(table_intern(&known, &(struct variable){.module = module, .address = address}));
    if (variable->name)
        return variable;
    const char *name = dwfl_module_addrinfo(module->binary.module, address, &variable->offset,
                                            &symbol, NULL, NULL, NULL);
    variable->size = name ? symbol.st_size : 0;
    variable->name =
        variable->offset < variable->size
            ? demangled(&zone,
                        format_in(&zone, "%.*s",
                                  (int)min_of(arctally_unnumbered_length(name), strcspn(name, "@")),
                                  name))
            : format_in(&zone, "%s+0x%" PRIx64, module->name, address);
    return variable;
}

static const char *object_name(const struct blocked_thread *blocked, uint64_t address,
                               bool is_start)
{
    const struct code_map *map = &blocked->thread->process->map;
    const struct code_range *range =
        find_at_or_before(map->ranges, map->count, sizeof *range, address);

    if (!range || !image_segment(&range->module->binary.image, address - range->bias, PF_W))
        return format_in(blocked->zone, "0x%" PRIx64, address);
    const struct variable *variable = variable_at(range->module, address - range->bias);
    return variable->offset == 0 || variable->offset >= variable->size ||
                   (!is_start && variable->size <= LARGEST_LOCK)
               ? variable->name
               : format_in(blocked->zone, "%s+%" PRIu64, variable->name, variable->offset);
}

static bool is_sibling(const struct blocked_thread *blocked, uint32_t tid)
{
    const struct thread *thread =
        find_sibling(blocked->subjects, blocked->thread->process, (pid_t)tid);
    return thread && thread->process == blocked->thread->process;
}

/* A condition takes its mutex again within pthread_cond_wait, so the arguments decide first. */
struct cause find_futex_cause(const struct blocked_thread *blocked, uint64_t *owner_word)
{
    uint64_t address = blocked->call.arguments[0],
             aligned = address / sizeof address * sizeof address;
    int operation = (int)blocked->call.arguments[1] & FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)blocked->call.arguments[2];
    struct cause cause = hinted_cause(blocked);
    bool has_no_hint = strcmp(cause.object, "the futex ") == 0;

    if (operation == FUTEX_LOCK_PI ||
        (operation == FUTEX_WAIT && value == CONTENDED &&
         (has_no_hint || cause.kind == WAIT_CONDITION)) ||
        (has_no_hint && (value & FUTEX_WAITERS) && is_sibling(blocked, value & FUTEX_TID_MASK)))
        cause.kind = WAIT_MUTEX;
    else if (has_no_hint && value > CONTENDED && is_sibling(blocked, value))
        cause.kind = WAIT_JOIN;

    if (cause.kind == WAIT_MUTEX) {
        *owner_word = address + MUTEX_OWNER_OFFSET;
        cause.object = object_name(blocked, address, true);
    } else if (cause.kind == WAIT_RWLOCK) {
        uint64_t lock = aligned - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
        *owner_word = lock + offsetof(pthread_rwlock_t, __data.__cur_writer);
        cause.object = object_name(blocked, lock, true);
    } else if (cause.kind == WAIT_JOIN) {
        cause.object = "a thread";
    } else {
        cause.object =
            format_in(blocked->zone, "%s%s", cause.object, object_name(blocked, aligned, false));
    }
    return cause;
}
