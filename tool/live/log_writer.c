#include "log_writer.h"

#include "lib/base/hash.h"
#include "tool/input/source_lines.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

struct known_module {
    struct module_id id;
    uint64_t path_hash;
    const char *name;
    uint32_t flags;
};

static uint64_t hash_of_path(const char *path)
{
    return stable_hash(path, strlen(path));
}

/* False if the log was rotated or cut since. */
static bool is_same_log(const struct log_writer *writer, const struct log_reader *now)
{
    struct log_record_head head;

    return writer->last_offset && now->size >= writer->reader.offset &&
           read_exactly(now->fd, &head, sizeof head, writer->last_offset) == 0 &&
           head.checksum == writer->last_checksum;
}

static void learn_description(struct log_writer *writer, struct bytes file)
{
    struct description description;
    struct failure failure;

    if (file.size && description_parse(&writer->reader.zone, &description, file, &failure))
        record_for(&writer->descriptions, &description.info->id);
}

static void learn(struct log_writer *writer, const struct log_record *record)
{
    EACH (const struct log_module, module, &record->parts[PART_MODULES]) {
        const char *name = log_string(record, module->name);
        struct known_module *known = record_for(&writer->modules, &module->id);
        *known = (struct known_module){module->id, module->path_hash,
                                       copy_part_in(&writer->zone, name, strnlen(name, NAME_MAX)),
                                       module->flags};
    }
    learn_description(writer, log_bytes(record, PART_DESCRIPTION));
    if (record->parts[PART_SOURCE].count)
        source_cache_parse(writer->logged_sources, log_bytes(record, PART_SOURCE),
                           &(struct failure){0});
    writer->last_offset = record->offset;
    writer->last_checksum = record->checksum;
}

bool log_writer_catch_up(struct log_writer *writer, int fd, struct failure *failure)
{
    struct log_reader *reader = &writer->reader;
    struct log_reader now;
    struct log_record record;
    struct failure fault;

    if (!writer->found_sources)
        writer->found_sources = source_cache_new();
    if (!log_reader_start(&now, fd, &fault))
        return fail(failure, "%s: %s; it is left as it was", writer->path, fault.message);
    if (now.version < LOG_VERSION)
        return fail(failure,
                    "%s: a log of version %u can be read but not extended; start a new log",
                    writer->path, now.version);
    if (is_same_log(writer, &now)) {
        reader->fd = fd;
        reader->size = now.size;
        reader->skipped_bytes = 0;
    } else {
        zone_release(&writer->zone);
        *reader = now;
        writer->modules = KEYED_TABLE(&writer->zone, struct known_module, path_hash);
        writer->descriptions = KEYED_TABLE(&writer->zone, struct known_module, path_hash);
        writer->last_offset = 0;
        source_cache_free(writer->logged_sources);
        writer->logged_sources = source_cache_new();
        forget_logged_rows(&writer->rows);
    }
    while (log_read(reader, &record))
        learn(writer, &record);
    if (reader->error)
        return fail(failure, "%s: cannot read: %s", writer->path, error_text(reader->error));
    if (reader->skipped_bytes) {
        describe_skipped(reader, &fault);
        print_message("warning: %s: %s", writer->path, fault.message);
        forget_logged_rows(&writer->rows);
    }
    return true;
}

struct profile_request log_writer_request(const struct log_writer *writer)
{
    return (struct profile_request){.labels = LABEL_THREAD,
                                    .needs = NEEDS_DIRECTORY,
                                    .stays_unbalanced = true,
                                    .sources = writer->found_sources};
}

static bool refuse_build(const struct log_writer *writer, const struct profile *profile,
                         const struct known_module *logged, const struct tally_module *now,
                         struct failure *failure)
{
    char logged_id[MODULE_ID_TEXT_SIZE], id[MODULE_ID_TEXT_SIZE];

    module_id_text(&logged->id, logged_id);
    module_id_text(&now->id, id);
    return fail(
        failure,
        "%s: this is a log of another build: it has %s with ID %s, and %s has %s with ID %s; start "
        "a new log",
        writer->path, logged->name, logged_id, profile->path, base_name(now->path), id);
}

/* Two files of one name can both be loaded; else a new ID under a known name is a rebuild. */
static bool check_for_rebuilds(const struct log_writer *writer, const struct profile *profile,
                               struct failure *failure)
{
    const struct table *modules = &profile->tally.modules;

    EACH (const struct tally_module, module, modules) {
        if (!(module->flags & MODULE_INSTRUMENTED) || table_find(&writer->modules, &module->id))
            continue;
        EACH (const struct known_module, known, &writer->modules)
            if (known->path_hash == hash_of_path(module->path) ||
                (strcmp(known->name, base_name(module->path)) == 0 &&
                 !table_find(modules, &known->id)))
                return refuse_build(writer, profile, known, module, failure);
    }
    return true;
}

/* If the log and the profile both have modules with these flags, they have to share one. */
static bool check_for_overlap(const struct log_writer *writer, const struct profile *profile,
                              uint32_t flags, struct failure *failure)
{
    const struct known_module *logged = NULL;
    const struct tally_module *now = NULL;

    EACH (const struct known_module, known, &writer->modules) {
        if ((known->flags & flags) != flags)
            continue;
        if (table_find(&profile->tally.modules, &known->id))
            return true;
        logged = logged ? logged : known;
    }
    EACH (const struct tally_module, module, &profile->tally.modules)
        if (!now && (module->flags & flags) == flags)
            now = module;
    return !logged || !now || refuse_build(writer, profile, logged, now, failure);
}

static void add_modules(struct log_record *names, const struct log_writer *writer,
                        const struct tally *tally)
{
    EACH (const struct tally_module, module, &tally->modules) {
        const char *name = base_name(module->path);
        if (!(module->flags & MODULE_INSTRUMENTED) || table_find(&writer->modules, &module->id))
            continue;
        struct log_module entry = {module->id, hash_of_path(module->path),
                                   strings_add(&names->parts[PART_STRINGS], name, strlen(name)),
                                   module->flags};
        add_record(&names->parts[PART_MODULES], &entry);
    }
}

static bool assemble_file(struct table *bytes, enum log_part part, struct bytes file)
{
    struct log_record record;

    log_record_init(&record, bytes->zone);
    return !file.size || (table_append(&record.parts[part], file.data, file.size) &&
                          log_record_assemble(&record, bytes));
}

/* The descriptions and the lines that the log lacks. */
static bool assemble_findings(struct table *bytes, const struct log_writer *writer,
                              const struct profile *profile)
{
    EACH (const struct tally_module, module, &profile->tally.modules) {
        const struct module_source *source = source_cache_module(profile->sources, &module->id);
        struct omissions logged = {source_cache_module(writer->logged_sources, &module->id)->map,
                                   source->fault != NULL};
        if (module->description && !table_find(&writer->descriptions, &module->id) &&
            !assemble_file(bytes, PART_DESCRIPTION, module->description->file))
            return false;
        if (!assemble_file(bytes, PART_SOURCE,
                           source_map_assemble(source->map, logged, bytes->zone)))
            return false;
    }
    return true;
}

static void add_warnings(struct log_record *record, const struct profile *profile)
{
    EACH (const char *const, warning, &profile->warnings) {
        uint32_t offset = strings_add(&record->parts[PART_STRINGS], *warning, strlen(*warning));
        add_record(&record->parts[PART_WARNINGS], &offset);
    }
}

static bool assemble_records(struct table *bytes, struct log_writer *writer,
                             struct profile *profile, uint64_t time_ns)
{
    struct tally *tally = &profile->tally;
    struct log_record names, figures;
    struct log_snapshot snapshot = {writer->reader.last_number + 1, time_ns, tally->epoch,
                                    tally->summary.processes, tally->summary.threads};

    log_record_init(&names, &tally->zone);
    log_record_init(&figures, &tally->zone);
    add_modules(&names, writer, tally);
    add_record(&figures.parts[PART_SNAPSHOT], &snapshot);
    add_warnings(&figures, profile);
    profile_find_all_sources(profile);
    if (!assemble_findings(bytes, writer, profile) ||
        assemble_changed_rows(&writer->rows, tally, &figures.parts[PART_TOTAL]) != 0)
        return false;
    return log_record_assemble(&names, bytes) && log_record_assemble(&figures, bytes) &&
           !tally->zone.exhausted;
}

static bool write_or_undo(const struct log_writer *writer, const struct table *bytes,
                          struct failure *failure)
{
    int fd = writer->reader.fd;

    signal(SIGXFSZ, SIG_IGN);
    for (size_t done = 0; done < bytes->count;) {
        ssize_t written = write(fd, table_at(bytes, done), bytes->count - done);
        if (written < 0) {
            const char *cause = error_text(errno);
            bool is_torn = done && ftruncate(fd, (off_t)writer->reader.size) != 0;
            return fail(failure, "%s: cannot write: %s%s", writer->path, cause,
                        is_torn ? "; its last record is torn" : "");
        }
        done += (size_t)written;
    }
    return true;
}

bool log_writer_append(struct log_writer *writer, struct profile *profile, uint64_t time_ns,
                       struct failure *failure)
{
    struct table bytes = LIST(profile_zone(profile), char);
    struct file_prefix prefix = log_prefix();

    if (!check_for_rebuilds(writer, profile, failure) ||
        !check_for_overlap(writer, profile, MODULE_INSTRUMENTED | MODULE_EXECUTABLE, failure) ||
        !check_for_overlap(writer, profile, MODULE_INSTRUMENTED, failure))
        return false;
    if (writer->reader.size < sizeof prefix)
        table_append(&bytes, (char *)&prefix + writer->reader.size,
                     sizeof prefix - writer->reader.size);
    if (!assemble_records(&bytes, writer, profile, time_ns))
        return fail(failure, "%s: cannot write: the snapshot is too large", writer->path);
    return write_or_undo(writer, &bytes, failure);
}
