#include "syscall_set.h"

#include "lib/base/hash.h"
#include "lib/store/directory.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STRINGS, NAMES, COUNTS, GAPS, VIEWS };

struct known_string {
    uint64_t hash, attempt;
    uint32_t offset;
};

struct syscall_sheet empty_sheet(struct zone *zone)
{
    struct syscall_sheet sheet = {
        .names = KEYED_TABLE(zone, struct syscall_name, name),
        .counts = KEYED_TABLE(zone, struct syscall_count, calls),
        .gaps = LIST(zone, struct syscall_gap),
        .strings = LIST(zone, char),
        .string_index = KEYED_TABLE(zone, struct known_string, offset),
    };
    sheet.gaps.key_size = sheet.gaps.record_size;
    checked(table_append(&sheet.strings, "", 1));
    return sheet;
}

uint32_t sheet_string(struct syscall_sheet *sheet, const char *text)
{
    for (struct known_string key = {.hash = hash_string(text)}; text[0]; key.attempt++) {
        struct known_string *known = checked(table_intern(&sheet->string_index, &key));
        if (!known->offset)
            known->offset = table_index(
                &sheet->strings, checked(table_append(&sheet->strings, text, strlen(text) + 1)));
        if (strcmp(sheet_text(sheet, known->offset), text) == 0)
            return known->offset;
    }
    return 0;
}

void sheet_add_name(struct syscall_sheet *sheet, uint32_t number, const char *name)
{
    struct syscall_name *entry = checked(table_intern(&sheet->names, &number));
    entry->name = sheet_string(sheet, name);
}

uint32_t sheet_add_count(struct syscall_sheet *sheet, const struct syscall_count *count)
{
    struct syscall_count *sum = checked(table_intern(&sheet->counts, count));
    sum->calls += count->calls;
    sum->errors += count->errors;
    sum->nanoseconds += count->nanoseconds;
    return table_index(&sheet->counts, sum);
}

static void add_foreign_count(struct syscall_sheet *sheet, struct syscall_count count,
                              const char *strings)
{
    count.symbol = sheet_string(sheet, strings + count.symbol);
    count.module = sheet_string(sheet, strings + count.module);
    sheet_add_count(sheet, &count);
}

static int compare_names(const void *a, const void *b, void *strings)
{
    (void)strings;
    return compare_ascending(((const struct syscall_name *)a)->number,
                             ((const struct syscall_name *)b)->number);
}

static int compare_counts(const void *left, const void *right, void *strings)
{
    const struct syscall_count *a = left;
    const struct syscall_count *b = right;

    int order = memcmp(a, b, offsetof(struct syscall_count, symbol));
    if (!order)
        order = strcmp((char *)strings + a->symbol, (char *)strings + b->symbol);
    if (!order)
        order = strcmp((char *)strings + a->module, (char *)strings + b->module);
    return order ? order : compare_ascending(a->address, b->address);
}

static int compare_gaps(const void *a, const void *b, void *strings)
{
    (void)strings;
    return memcmp(a, b, sizeof(struct syscall_gap));
}

static struct table sorted_copy(struct zone *zone, const struct table *table,
                                int (*compare)(const void *, const void *, void *), void *strings)
{
    struct table copy = {.zone = zone, .record_size = table->record_size};

    if (table->count)
        qsort_r(checked(table_append(&copy, table->records, table->count)), table->count,
                table->record_size, compare, strings);
    return copy;
}

int sheet_write(const struct syscall_sheet *sheet, int directory, uint64_t id)
{
    struct zone zone = {0};
    char *strings = sheet->strings.records;
    struct table names = sorted_copy(&zone, &sheet->names, compare_names, strings);
    struct table counts = sorted_copy(&zone, &sheet->counts, compare_counts, strings);
    struct table gaps = sorted_copy(&zone, &sheet->gaps, compare_gaps, strings);
    struct syscall_sheet ordered = empty_sheet(&zone);

    EACH (const struct syscall_name, entry, &names)
        sheet_add_name(&ordered, entry->number, strings + entry->name);
    EACH (const struct syscall_count, count, &counts)
        if (count->calls)
            add_foreign_count(&ordered, *count, strings);

    const struct table_view views[VIEWS] = {
        [STRINGS] = VIEW_OF(TABLE_STRINGS, &ordered.strings),
        [NAMES] = VIEW_OF(TABLE_SYSCALL_NAMES, &ordered.names),
        [COUNTS] = VIEW_OF(TABLE_SYSCALL_COUNTS, &ordered.counts),
        [GAPS] = VIEW_OF(TABLE_SYSCALL_GAPS, &gaps),
    };
    struct bytes file = tables_assemble(&zone, FILE_SYSCALLS, views, VIEWS);
    char *name = format_string("%016" PRIx64 SYSCALLS_SUFFIX, id);
    int error = file.data ? write_whole_file(&zone, directory, name, file) : -ENOMEM;
    free(name);
    zone_release(&zone);
    return error;
}

static bool is_syscall_file(const char *name)
{
    return is_profile_file(name) && has_suffix(name, SYSCALLS_SUFFIX) && name[0] != '.';
}

bool has_syscall_files(int directory)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    bool is_found = false;

    if (directory >= 0 && list_directory(directory, &names) == 0)
        EACH (const char *const, name, &names)
            is_found |= is_syscall_file(*name);
    zone_release(&zone);
    return is_found;
}

struct syscall_set *syscall_set_new(void)
{
    struct syscall_set *set = allocate(1, sizeof *set);
    set->sheets = KEYED_TABLE(&set->zone, struct syscall_sheet, names);
    return set;
}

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

static void add_file(struct syscall_set *set, const struct table_view *views)
{
    const char *strings = views[STRINGS].records;
    const struct syscall_name *names = views[NAMES].records;
    uint64_t hash = 0;

    for (size_t i = 0; i < views[NAMES].count; i++)
        hash += hash_word(hash_string(strings + names[i].name), names[i].number);
    struct syscall_sheet *sheet = checked(table_intern(&set->sheets, &hash));
    if (!sheet->strings.count) {
        *sheet = empty_sheet(&set->zone);
        sheet->map_hash = hash;
        for (size_t i = 0; i < views[NAMES].count; i++)
            sheet_add_name(sheet, names[i].number, strings + names[i].name);
    }
    for (size_t i = 0; i < views[COUNTS].count; i++)
        add_foreign_count(sheet, ((const struct syscall_count *)views[COUNTS].records)[i], strings);
    for (size_t i = 0; i < views[GAPS].count; i++)
        checked(table_intern(&sheet->gaps, (const struct syscall_gap *)views[GAPS].records + i));
}

static void warn_of_gap(struct profile *profile, const struct syscall_gap *gap)
{
    if (gap->kind == GAP_UNFINISHED && profile->tally.live_arenas)
        return;
    if (gap->kind == GAP_UNFINISHED)
        profile_warn(profile, "the latest system calls are missing: their tracer is still running, "
                              "or was ended before the program");
    else if (gap->kind == GAP_RELEASED)
        profile_warn(profile, "some system calls are missing: a process was not traced further, "
                              "since it ran a set-id program or asked for a tracer of its own");
    else if (gap->kind == GAP_FORBIDDEN)
        profile_warn(profile,
                     "system calls were not recorded: tracing is forbidden here (%s); seccomp, "
                     "Yama's ptrace_scope or another tracer can be the cause",
                     error_text((int)(gap->error & 0xffff)));
    else
        profile_warn(profile, "some system calls are missing, for an unknown reason");
}

static bool read_file(struct syscall_set *set, struct profile *profile, const char *name,
                      struct failure *failure)
{
    struct zone scratch = {0};
    struct bytes file = {0};
    struct table_view views[VIEWS] = {
        [STRINGS] = {TABLE_STRINGS, 1, NULL, 0},
        [NAMES] = {TABLE_SYSCALL_NAMES, sizeof(struct syscall_name), NULL, 0},
        [COUNTS] = {TABLE_SYSCALL_COUNTS, sizeof(struct syscall_count), NULL, 0},
        [GAPS] = {TABLE_SYSCALL_GAPS, sizeof(struct syscall_gap), NULL, 0},
    };

    int fd = open_at(profile->tally.directory, name, O_RDONLY);
    bool ok = fd < 0 ? fail(failure, "cannot open: %s", error_text(fd))
                     : tables_read(&scratch, fd, FILE_SYSCALLS, &file, failure) &&
                           tables_parse(&scratch, file, FILE_SYSCALLS, views, VIEWS, failure) &&
                           check_records(views, failure);
    close_file(fd);
    if (ok)
        add_file(set, views);
    for (size_t i = 0; ok && i < views[GAPS].count; i++)
        warn_of_gap(profile, (const struct syscall_gap *)views[GAPS].records + i);
    zone_release(&scratch);
    return ok || blame(failure, format_in(profile_zone(profile), "%s/%s", profile->path, name));
}

bool syscall_set_read(struct syscall_set *set, struct profile *profile, struct failure *failure)
{
    struct zone scratch = {0};
    struct table names = LIST(&scratch, const char *);
    int directory = profile->tally.directory;

    int result = directory < 0 ? 0 : list_directory(directory, &names);
    bool ok = !result || fail(failure, "%s: cannot list: %s", profile->path, error_text(result));
    EACH (const char *const, name, &names)
        ok = ok && (!is_syscall_file(*name) || read_file(set, profile, *name, failure));
    zone_release(&scratch);
    return ok;
}

int syscall_set_write(const struct syscall_set *set, int directory)
{
    int error = 0;

    EACH (const struct syscall_sheet, sheet, &set->sheets)
        if (!error)
            error = sheet_write(sheet, directory, sheet->map_hash);
    return error;
}
