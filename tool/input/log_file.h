/* The records of a snapshot log: finding the sound ones, and making new ones. */
#ifndef ARCTALLY_TOOL_INPUT_LOG_FILE_H
#define ARCTALLY_TOOL_INPUT_LOG_FILE_H

#include "lib/layout/log.h"
#include "lib/profile/tables_file.h"

enum log_part {
    PART_STRINGS,
    PART_MODULES,
    PART_FUNCTIONS,
    PART_SNAPSHOT,
    PART_CALLS,
    PART_TIMES,
    PART_WARNINGS,
    PART_DESCRIPTION,
    PART_TOTAL,
    PART_SOURCE,
    LOG_PARTS,
};

/* A checked record: every string offset in it is in range. */
struct log_record {
    uint64_t offset, checksum;
    struct table parts[LOG_PARTS]; /* for reading only */
};

struct log_reader {
    int fd;
    uint64_t offset, size;
    uint64_t last_number;                  /* of a snapshot */
    uint64_t skipped_bytes, first_skipped; /* of records that are torn or damaged */
    int error;                             /* why reading stopped early, or 0 */
    uint32_t version;
    struct zone zone; /* of the latest record; it is given back at the end of the log */
};

/* Whether the file starts as a log does, of any version. */
bool is_log_file(int fd);

struct file_prefix log_prefix(void);

static inline bool is_flat_log(const struct log_reader *reader)
{
    return reader->version <= LAST_FLAT_LOG_VERSION;
}

/* Checks the file's start, and goes to its first record. A file that ends within a log's prefix is
   a log with no records. Messages do not name the file. */
bool log_reader_start(struct log_reader *reader, int fd, struct failure *failure);
void log_reader_rewind(struct log_reader *reader);
/* The next sound record, which lasts until the next call; false at the end. */
bool log_read(struct log_reader *reader, struct log_record *record);

/* In the terms of a warning. */
void describe_skipped(const struct log_reader *reader, struct failure *warning);

static inline const char *log_string(const struct log_record *record, uint32_t offset)
{
    return table_at(&record->parts[PART_STRINGS], offset);
}

static inline struct bytes log_bytes(const struct log_record *record, enum log_part part)
{
    return (struct bytes){record->parts[part].records, record->parts[part].count};
}

/* NULL for a record that holds none. */
static inline const struct log_snapshot *log_snapshot_of(const struct log_record *record)
{
    return record->parts[PART_SNAPSHOT].count ? record->parts[PART_SNAPSHOT].records : NULL;
}

/* Makes each part an empty list. */
void log_record_init(struct log_record *record, struct zone *zone);
/* Adds the record's bytes to a LIST of char. Returns false if it is too large. */
bool log_record_assemble(const struct log_record *record, struct table *bytes);

#endif
