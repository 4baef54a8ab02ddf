#include "tables_file.h"

#include "lib/base/output.h"
#include "lib/base/system.h"
#include "lib/layout/log.h"

#include <string.h>

struct file_prefix make_prefix(enum file_kind kind)
{
    struct file_prefix prefix = {.version = FORMAT_VERSION, .kind = kind};
    memcpy(prefix.magic, FORMAT_MAGIC, sizeof prefix.magic);
    return prefix;
}

bool check_prefix(struct bytes file, enum file_kind kind, size_t least_size,
                  struct failure *failure)
{
    const struct file_prefix *prefix = file.data;
    uint32_t newest = kind == FILE_LOG ? LOG_VERSION : FORMAT_VERSION;

    if (file.size == 0)
        return fail(failure, "the file is empty");
    if (memcmp(file.data, FORMAT_MAGIC, min_of(file.size, sizeof prefix->magic)) != 0)
        return fail(failure, "not an arctally file");
    if (file.size >= sizeof *prefix && prefix->version > newest)
        return fail(failure,
                    "written in format version %u, newer than the version %u that this arctally "
                    "reads; upgrade arctally",
                    prefix->version, newest);
    if (file.size < least_size)
        return fail(failure, "the file is cut off (truncated) after %lu bytes", file.size);
    if (prefix->version == 0 || prefix->kind != kind)
        return fail(failure, "damaged: its header is for another kind of file");
    return true;
}

bool read_file_start(int fd, enum file_kind kind, void *start, size_t size, uint64_t *file_size,
                     struct failure *failure)
{
    struct stat status;
    int error = status_at(fd, "", &status);
    if (!error && !S_ISREG(status.st_mode))
        return fail(failure, "not a regular file");

    struct bytes head = {start, min_of(size, (uint64_t)status.st_size)};
    if (!error)
        error = read_exactly(fd, start, head.size, 0);
    if (error)
        return fail(failure, "cannot read: %s", error_text(error));
    *file_size = (uint64_t)status.st_size;
    return check_prefix(head, kind, size, failure);
}

static bool check_size(const struct tables_header *header, uint64_t size, struct failure *failure)
{
    if (header->size > TABLES_SIZE_LIMIT)
        return fail(failure, "damaged: it claims %lu bytes, past the limit of %lu", header->size,
                    TABLES_SIZE_LIMIT);
    if (header->size > size)
        return fail(failure, "the file is cut off (truncated) after %lu of %lu bytes", size,
                    header->size);
    if (header->size < size)
        return fail(failure, "damaged: %lu bytes long, but it claims %lu", size, header->size);
    return true;
}

bool tables_read(struct zone *zone, int fd, enum file_kind kind, struct bytes *file,
                 struct failure *failure)
{
    struct tables_header header = {0};
    uint64_t size = 0;

    if (!read_file_start(fd, kind, &header, sizeof header, &size, failure) ||
        !check_size(&header, size, failure))
        return false;
    void *data = zone_take(zone, size, 1);
    int error = data ? read_exactly(fd, data, size, 0) : -ENOMEM;
    *file = (struct bytes){data, size};
    return !error || fail(failure, "cannot read: %s", error_text(error));
}

/* The bound on growth keeps a small file from claiming much memory. */
static bool is_plausible_size(uint32_t stored, uint32_t known)
{
    enum { MOST_GROWTH = 4 };
    return stored == known ||
           (known % 4 == 0 && stored % 4 == 0 && stored >= known / MOST_GROWTH && stored > 0);
}

static const void *resized(struct zone *zone, const struct table_view *view, size_t stored_size)
{
    char *copy = zone_take(zone, view->count, view->record_size);

    for (size_t i = 0; copy && i < view->count; i++)
        memcpy(copy + i * view->record_size, (const char *)view->records + i * stored_size,
               min_of(stored_size, view->record_size));
    return copy;
}

static bool fill_view(struct zone *zone, struct bytes file, const struct table_entry *entry,
                      struct table_view *view)
{
    if (!is_plausible_size(entry->record_size, view->record_size) || entry->offset % 8 != 0 ||
        entry->offset > file.size ||
        entry->count > (file.size - entry->offset) / entry->record_size)
        return false;
    view->records = (const char *)file.data + entry->offset;
    view->count = entry->count;
    if (entry->record_size != view->record_size)
        return (view->records = resized(zone, view, entry->record_size)) != NULL;
    return view->type != TABLE_STRINGS ||
           (view->count > 0 && ((const char *)view->records)[view->count - 1] == '\0');
}

bool tables_parse(struct zone *zone, struct bytes file, enum file_kind kind,
                  struct table_view *views, size_t count, struct failure *failure)
{
    const struct tables_header *header = file.data;

    if (!check_prefix(file, kind, sizeof *header, failure) ||
        !check_size(header, file.size, failure))
        return false;
    const struct table_entry *entries = (const void *)(header + 1);
    if (header->table_count > (file.size - sizeof *header) / sizeof *entries)
        return fail(failure, "damaged: its list of tables runs past its end");
    for (size_t j = 0; j < count; j++) {
        size_t last = header->table_count;
        while (last > 0 && entries[last - 1].type != views[j].type)
            last--;
        views[j].records = file.data;
        if (last > 0 && !fill_view(zone, file, &entries[last - 1], &views[j]))
            return zone->exhausted ? fail(failure, "%s", error_text(ENOMEM))
                                   : fail(failure, "damaged: table %u is malformed", views[j].type);
    }
    return true;
}

struct tables_header tables_lay_out(enum file_kind kind, const struct table_view *views,
                                    size_t count, struct table_entry *entries)
{
    size_t size = sizeof(struct tables_header) + count * sizeof *entries;

    for (size_t i = 0; i < count; i++) {
        if (entries)
            entries[i] =
                (struct table_entry){views[i].type, views[i].record_size, size, views[i].count};
        size += round_up(views[i].count * views[i].record_size, 8);
    }
    return (struct tables_header){make_prefix(kind), size, count};
}

struct bytes tables_assemble(struct zone *zone, enum file_kind kind, const struct table_view *views,
                             size_t count)
{
    size_t size = tables_lay_out(kind, views, count, NULL).size;
    struct tables_header *header = size <= TABLES_SIZE_LIMIT ? zone_take_filled(zone, size) : NULL;
    if (!header)
        return (struct bytes){0};

    struct table_entry *entries = (void *)(header + 1);
    *header = tables_lay_out(kind, views, count, entries);
    for (size_t i = 0; i < count; i++)
        if (views[i].count)
            memcpy((char *)header + entries[i].offset, views[i].records,
                   views[i].count * views[i].record_size);
    return (struct bytes){header, size};
}

int write_whole_file(struct zone *zone, int directory, const char *name, struct bytes file)
{
    struct output output;
    output_begin(&output, zone, directory, name);
    output_write(&output, file.data, file.size);
    return output_finish(&output);
}
