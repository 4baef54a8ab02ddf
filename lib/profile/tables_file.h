/* The container of module descriptions and of the total, and the checks that all files share. */
#ifndef ARCTALLY_LIB_PROFILE_TABLES_FILE_H
#define ARCTALLY_LIB_PROFILE_TABLES_FILE_H

#include "lib/base/table.h"
#include "lib/base/text.h"
#include "lib/layout/tables.h"

struct bytes {
    const void *data;
    size_t size;
};

/* One table of such a file. */
struct table_view {
    uint32_t type, record_size;
    const void *records;
    size_t count;
};

#define VIEW_OF(type_, table)                                                                      \
    ((struct table_view){type_, (table)->record_size, (table)->records, (table)->count})

struct file_prefix make_prefix(enum file_kind kind);

/* Reads the first `size` bytes of `fd`, and checks the file_prefix that they start with.
   `file_size` gets the file's length. Messages do not name the file. */
bool read_file_start(int fd, enum file_kind kind, void *start, size_t size, uint64_t *file_size,
                     struct failure *failure);
bool check_prefix(struct bytes file, enum file_kind kind, size_t least_size,
                  struct failure *failure);

bool tables_read(struct zone *zone, int fd, enum file_kind kind, struct bytes *file,
                 struct failure *failure);

/* Fills in the records and count of each view from the table of its type. A table that is absent
   is empty. TABLE_STRINGS is checked to end in a NUL. Records can grow at their end: where the file
   has another size, the view is of a copy in `zone`, cut down or filled up with zeros. */
bool tables_parse(struct zone *zone, struct bytes file, enum file_kind kind,
                  struct table_view *views, size_t count, struct failure *failure);

/* The header of a file of these tables. `entries`, unless NULL, gets the list that follows it. */
struct tables_header tables_lay_out(enum file_kind kind, const struct table_view *views,
                                    size_t count, struct table_entry *entries);

/* The whole file, in `zone`; its data is NULL if memory ran out. */
struct bytes tables_assemble(struct zone *zone, enum file_kind kind, const struct table_view *views,
                             size_t count);

int write_whole_file(struct zone *zone, int directory, const char *name, struct bytes file);

#endif
