#include "old_syscalls.h"

#include "lib/base/hash.h"
#include "lib/layout/syscalls.h"
#include "lib/profile/builder.h"
#include "lib/store/directory.h"
#include "syscall_cause.h"
#include "tool/util/memory.h"

enum { STRINGS, NAMES, COUNTS, GAPS, VIEWS };
enum { ROOM_PER_ROW = 1024, ROOM_PER_NAME_BYTE = 32 };

static bool check_records(const struct table_view *views, struct failure *failure)
{
    const struct syscall_name *names = views[NAMES].records;
    const struct syscall_count *counts = views[COUNTS].records;

    for (size_t i = 0; i < views[NAMES].count; i++)
        if (names[i].name >= views[STRINGS].count)
            return fail(failure, "damaged: a system call's name is out of range");
    for (size_t i = 0; i < views[COUNTS].count; i++) {
        if (max_of(counts[i].symbol, counts[i].module) >= views[STRINGS].count)
            return fail(failure, "damaged: a function's name is out of range");
        if (counts[i].errors > counts[i].calls)
            return fail(failure, "damaged: a system call has more errors than calls");
    }
    return true;
}

/* A reset drops the modules of processes that have ended, and left their system calls. */
static uint64_t invent_place(struct tally *tally, const char *module, const char *symbol,
                             uint64_t address)
{
    const uint64_t words[] = {hash_string(module), hash_string(symbol), address};
    struct module_id id = {.size = sizeof words};

    memcpy(id.bytes, words, sizeof words);
    uint32_t number = tally_add_module(tally, &id, module, MODULE_OF_NAMES);
    if (number && !tally_module(tally, number)->description) {
        struct zone scratch = {0};
        struct builder builder;
        struct description *description = allocate_in(&tally->zone, 1, sizeof *description);
        builder_init(&builder, &scratch, &id);
        builder_add_function(&builder, (struct module_function){1, 1, .counter = NO_INDEX}, symbol,
                             "", 0);
        if (description_parse(&tally->zone, description, builder_finish(&builder, &tally->zone),
                              &(struct failure){0}))
            tally_module(tally, number)->description = description;
        zone_release(&scratch);
    }
    return number ? make_place(number, 1) : PLACE_UNKNOWN;
}

/* `room` bounds the bytes of names, since any number of rows can share a long one. */
static uint64_t place_of(struct tally *tally, size_t *room, uint32_t known_modules,
                         const char *module, const char *symbol, uint64_t address)
{
    if (!module[0])
        return strcmp(symbol, "<arctally>") == 0  ? PLACE_RUNTIME
               : strcmp(symbol, "<outside>") == 0 ? PLACE_UNSAMPLED
                                                  : PLACE_UNKNOWN;
    size_t size = strnlen(module, *room) + strnlen(symbol, *room);
    if (size >= *room) {
        *room = 0;
        return PLACE_UNKNOWN;
    }
    *room -= size;
    for (uint32_t number = 1; number <= known_modules; number++) {
        const struct tally_module *known = tally_module(tally, number);
        const struct module_function *function = function_containing(known->description, address);
        if (function && strcmp(base_name(known->path), module) == 0 &&
            strcmp(known->description->strings + function->name, symbol) == 0)
            return make_place(number, address);
    }
    return invent_place(tally, module, symbol, address);
}

static void add_file(struct tally *tally, const struct table_view *views, struct zone *scratch)
{
    static const enum loss losses[] = {
        [GAP_FORBIDDEN] = LOSS_UNTRACED, [GAP_RELEASED] = LOSS_RELEASED};
    const char *strings = views[STRINGS].records;
    const struct syscall_name *names = views[NAMES].records;
    const struct syscall_count *counts = views[COUNTS].records;
    const struct syscall_gap *gaps = views[GAPS].records;
    struct table map = KEYED_TABLE(scratch, struct syscall_name, name);
    size_t room = ROOM_PER_ROW * views[COUNTS].count + ROOM_PER_NAME_BYTE * views[STRINGS].count;
    uint32_t known_modules = tally->modules.count;
    uint32_t thread = tally_add_thread(
        tally, (struct total_thread){.flags = THREAD_SEVERAL | THREAD_SEVERAL_PROCESSES}, "", "");

    for (size_t i = 0; i < views[NAMES].count; i++)
        *(struct syscall_name *)record_for(&map, &names[i]) = names[i];
    for (const struct syscall_count *count = counts; count < counts + views[COUNTS].count;
         count++) {
        const struct syscall_name *named = table_find(&map, &count->number);
        char name[SYSCALL_NAME_SIZE];
        struct cause call = syscall_cause(name, count->number, count->flags & SYSCALL_32_BIT,
                                          named ? strings + named->name : "");
        struct total_frame frame = {thread, NO_INDEX,
                                    place_of(tally, &room, known_modules, strings + count->module,
                                             strings + count->symbol, count->address),
                                    .use = FRAME_OF_SYSCALL};
        for (int failed = 0; failed < 2; failed++) {
            call.has_failed = failed;
            call.is_estimate = true;
            frame.cause = tally_add_cause(tally, call);
            frame.samples = failed ? count->errors : count->calls - count->errors;
            frame.nanoseconds = failed == (count->calls == count->errors) ? count->nanoseconds : 0;
            tally_add_frame(tally, frame);
        }
    }
    for (size_t i = 0; i < views[GAPS].count; i++) {
        bool is_listed = gaps[i].kind < COUNT_OF(losses) && losses[gaps[i].kind];
        tally->summary.losses[is_listed ? losses[gaps[i].kind] : LOSS_TRACER]++;
    }
}

static bool read_file(struct tally *tally, const char *name, struct zone *scratch,
                      struct failure *failure)
{
    struct bytes file = {0};
    struct table_view views[VIEWS] = {
        [STRINGS] = {TABLE_STRINGS, 1, NULL, 0},
        [NAMES] = {TABLE_SYSCALL_NAMES, sizeof(struct syscall_name), NULL, 0},
        [COUNTS] = {TABLE_SYSCALL_COUNTS, sizeof(struct syscall_count), NULL, 0},
        [GAPS] = {TABLE_SYSCALL_GAPS, sizeof(struct syscall_gap), NULL, 0},
    };

    int fd = open_at(tally->directory, name, O_RDONLY);
    bool ok = fd < 0 ? fail(failure, "cannot open: %s", error_text(fd))
                     : tables_read(scratch, fd, FILE_SYSCALLS, &file, failure) &&
                           tables_parse(scratch, file, FILE_SYSCALLS, views, VIEWS, failure) &&
                           check_records(views, failure);
    close_file(fd);
    if (ok)
        add_file(tally, views, scratch);
    return ok || blame(failure, name);
}

bool read_old_syscalls(struct tally *tally, struct failure *failure)
{
    struct zone scratch = {0};
    struct table names = LIST(&scratch, const char *);

    int error = list_directory(tally->directory, &names);
    bool ok = !error || fail(failure, ".: cannot list: %s", error_text(error));
    EACH (const char *const, name, &names)
        if (ok && is_profile_file(*name) && has_suffix(*name, SYSCALLS_SUFFIX) && **name != '.')
            ok = read_file(tally, *name, &scratch, failure);
    zone_release(&scratch);
    return ok;
}
