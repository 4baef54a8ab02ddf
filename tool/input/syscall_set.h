/* System calls as data: what the .syscalls files of any number of profiles add up to. */
#ifndef ARCTALLY_TOOL_INPUT_SYSCALL_SET_H
#define ARCTALLY_TOOL_INPUT_SYSCALL_SET_H

#include "lib/layout/syscalls.h"
#include "profile.h"

/* The calls that were recorded under one map. Its names are offsets into `strings`, where equal
   names have equal offsets. */
struct syscall_sheet {
    uint64_t map_hash;
    struct table names;  /* struct syscall_name, by number */
    struct table counts; /* struct syscall_count */
    struct table gaps;   /* struct syscall_gap */
    struct table strings, string_index;
};

struct syscall_set {
    struct zone zone;
    struct table sheets; /* struct syscall_sheet, by `map_hash` */
};

struct syscall_sheet empty_sheet(struct zone *zone);
uint32_t sheet_string(struct syscall_sheet *sheet, const char *text);
void sheet_add_name(struct syscall_sheet *sheet, uint32_t number, const char *name);
/* Returns the index of the record that it went into. */
uint32_t sheet_add_count(struct syscall_sheet *sheet, const struct syscall_count *count);
/* Replaces ID.syscalls, with bytes that don't depend on the order of adding. Returns an error. */
int sheet_write(const struct syscall_sheet *sheet, int directory, uint64_t id);

static inline const char *sheet_text(const struct syscall_sheet *sheet, uint32_t offset)
{
    return table_at(&sheet->strings, offset);
}

bool has_syscall_files(int directory);

struct syscall_set *syscall_set_new(void);
/* Adds a profile's system calls, and gives the profile a warning for each gap in them. */
bool syscall_set_read(struct syscall_set *set, struct profile *profile, struct failure *failure);
/* One file for each map. Returns the first error. */
int syscall_set_write(const struct syscall_set *set, int directory);

#endif
