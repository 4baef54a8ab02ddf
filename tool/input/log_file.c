#include "log_file.h"

#include "lib/base/hash.h"
#include "lib/base/system.h"

#include <string.h>

enum { MARKER_SIZE = sizeof LOG_MARKER - 1, SEARCH_STEP = 8192 };

static const struct table_view layouts[LOG_PARTS] = {
    [PART_STRINGS] = {.type = TABLE_STRINGS, .record_size = 1},
    [PART_MODULES] = {.type = LOG_MODULES, .record_size = sizeof(struct log_module)},
    [PART_FUNCTIONS] = {.type = LOG_FUNCTIONS, .record_size = sizeof(struct log_function)},
    [PART_SNAPSHOT] = {.type = LOG_SNAPSHOT, .record_size = sizeof(struct log_snapshot)},
    [PART_CALLS] = {.type = LOG_CALLS, .record_size = sizeof(struct log_calls)},
    [PART_TIMES] = {.type = LOG_TIMES, .record_size = sizeof(struct log_time)},
    [PART_WARNINGS] = {.type = LOG_WARNINGS, .record_size = sizeof(uint32_t)},
    [PART_DESCRIPTION] = {.type = LOG_DESCRIPTION, .record_size = 1},
    [PART_TOTAL] = {.type = LOG_TOTAL, .record_size = 1},
    [PART_SOURCE] = {.type = LOG_SOURCE, .record_size = 1},
};

bool is_log_file(int fd)
{
    struct file_prefix prefix;
    return read_exactly(fd, &prefix, sizeof prefix, 0) == 0 &&
           memcmp(prefix.magic, FORMAT_MAGIC, sizeof prefix.magic) == 0 && prefix.kind == FILE_LOG;
}

struct file_prefix log_prefix(void)
{
    struct file_prefix prefix = make_prefix(FILE_LOG);
    prefix.version = LOG_VERSION;
    return prefix;
}

bool log_reader_start(struct log_reader *reader, int fd, struct failure *failure)
{
    struct file_prefix prefix = log_prefix();
    struct stat status;

    int error = status_at(fd, "", &status);
    if (!error && !S_ISREG(status.st_mode))
        return fail(failure, "not a snapshot log, which is a regular file");
    if (!error)
        error = read_exactly(fd, &prefix, min_of(sizeof prefix, (uint64_t)status.st_size), 0);
    if (error)
        return fail(failure, "cannot read: %s", error_text(error));
    if (memcmp(prefix.magic, FORMAT_MAGIC, sizeof prefix.magic) != 0 || prefix.kind != FILE_LOG)
        return fail(failure, "not a snapshot log");
    *reader =
        (struct log_reader){.fd = fd, .size = (uint64_t)status.st_size, .version = prefix.version};
    log_reader_rewind(reader);
    return check_prefix((struct bytes){&prefix, sizeof prefix}, FILE_LOG, sizeof prefix, failure);
}

void log_reader_rewind(struct log_reader *reader)
{
    reader->offset = sizeof(struct file_prefix);
    reader->last_number = reader->skipped_bytes = 0;
}

static bool read_at(struct log_reader *reader, void *buffer, size_t size, uint64_t offset)
{
    if (!reader->error)
        reader->error = read_exactly(reader->fd, buffer, size, offset);
    return !reader->error;
}

/* The offset of the first marker from `offset` on, or else the file's size. */
static uint64_t find_marker(struct log_reader *reader, uint64_t offset)
{
    char window[SEARCH_STEP + MARKER_SIZE - 1];

    for (; offset < reader->size; offset += SEARCH_STEP) {
        size_t size = min_of(sizeof window, reader->size - offset);
        if (!read_at(reader, window, size, offset))
            break;
        /* memmem alone is slow on zeros, which the marker has too. */
        const char *first = memchr(window, LOG_MARKER[0], size);
        const char *found =
            first ? memmem(first, size - (size_t)(first - window), LOG_MARKER, MARKER_SIZE) : NULL;
        if (found)
            return offset + (uint64_t)(found - window);
    }
    return reader->size;
}

static bool strings_are_sound(const struct log_record *record)
{
    uint32_t size = record->parts[PART_STRINGS].count;

    EACH (const struct log_module, module, &record->parts[PART_MODULES])
        if (module->name >= size)
            return false;
    EACH (const struct log_function, function, &record->parts[PART_FUNCTIONS])
        if (function->name >= size || function->module >= size || function->file >= size)
            return false;
    EACH (const uint32_t, warning, &record->parts[PART_WARNINGS])
        if (*warning >= size)
            return false;
    return true;
}

static bool parse_body(struct zone *zone, struct bytes body, struct log_record *record)
{
    struct table_view views[LOG_PARTS];
    struct failure failure;

    memcpy(views, layouts, sizeof views);
    if (!tables_parse(zone, body, FILE_LOG, views, LOG_PARTS, &failure))
        return false;
    for (size_t i = 0; i < LOG_PARTS; i++)
        record->parts[i] = (struct table){.records = (void *)views[i].records,
                                          .count = (uint32_t)views[i].count,
                                          .record_size = views[i].record_size};
    return views[PART_SNAPSHOT].count <= 1 && strings_are_sound(record);
}

/* Returns the size of the record at the reader's offset, or 0 if no sound one fits in `room`. */
static uint64_t read_record(struct log_reader *reader, uint64_t room, struct log_record *record)
{
    struct {
        struct log_record_head head;
        struct tables_header body;
    } start;

    if (room < sizeof start || !read_at(reader, &start, sizeof start, reader->offset) ||
        memcmp(start.head.marker, LOG_MARKER, MARKER_SIZE) != 0 ||
        start.body.size > min_of(room - sizeof start.head, TABLES_SIZE_LIMIT - 1))
        return 0;
    zone_release(&reader->zone);
    void *data = zone_take(&reader->zone, start.body.size, 1);
    if (!data)
        reader->error = -ENOMEM;
    struct bytes body = {data, start.body.size};
    if (!read_at(reader, data, body.size, reader->offset + sizeof start.head) ||
        stable_hash(data, body.size) != start.head.checksum ||
        !parse_body(&reader->zone, body, record))
        return 0;

    const struct log_snapshot *snapshot = log_snapshot_of(record);
    if (snapshot && (snapshot->number <= reader->last_number || snapshot->number > INT64_MAX))
        return 0;
    if (snapshot)
        reader->last_number = snapshot->number;
    record->offset = reader->offset;
    record->checksum = start.head.checksum;
    return sizeof start.head + body.size;
}

/* A record has to end by the next marker. So a torn one hides none of those after it, and no false
   length makes the reader go over the same bytes again and again. */
bool log_read(struct log_reader *reader, struct log_record *record)
{
    while (reader->offset < reader->size && !reader->error) {
        uint64_t room = find_marker(reader, reader->offset + 1) - reader->offset;
        uint64_t size = read_record(reader, room, record);
        if (size) {
            reader->offset += size;
            return true;
        }
        if (!reader->skipped_bytes)
            reader->first_skipped = reader->offset;
        reader->skipped_bytes += room;
        reader->offset += room;
    }
    zone_release(&reader->zone);
    return false;
}

void describe_skipped(const struct log_reader *reader, struct failure *warning)
{
    fail(warning, "skipped %lu byte%s of torn or damaged records, the first at offset %lu",
         reader->skipped_bytes, reader->skipped_bytes == 1 ? "" : "s", reader->first_skipped);
}

void log_record_init(struct log_record *record, struct zone *zone)
{
    for (size_t i = 0; i < LOG_PARTS; i++)
        record->parts[i] = (struct table){.zone = zone, .record_size = layouts[i].record_size};
}

bool log_record_assemble(const struct log_record *record, struct table *bytes)
{
    struct table_view views[LOG_PARTS];
    struct log_record_head head;
    size_t count = 0;

    for (size_t i = 0; i < LOG_PARTS; i++)
        if (record->parts[i].count)
            views[count++] = VIEW_OF(layouts[i].type, &record->parts[i]);
    if (count == 0)
        return true;
    struct bytes body = tables_assemble(bytes->zone, FILE_LOG, views, count);
    if (!body.data)
        return false;
    memcpy(head.marker, LOG_MARKER, MARKER_SIZE);
    head.checksum = stable_hash(body.data, body.size);
    return table_append(bytes, &head, sizeof head) && table_append(bytes, body.data, body.size);
}
