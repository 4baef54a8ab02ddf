#include "resume.h"

#include "files.h"
#include "lib/base/hash.h"
#include "step.h"
#include "tool/util/capture.h"
#include "tool/util/escape.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/word_list.h"

#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each line of a note is a field's name, a blank and a value. A list has a line for each member. */
static const struct field {
    const char *name;
    enum { NUMBER, TEXT, TEXTS } type;
    size_t offset;
} fields[] = {
    {"result", NUMBER, offsetof(struct outcome, result)},
    {"reason", TEXT, offsetof(struct outcome, reason)},
    {"fault", TEXT, offsetof(struct outcome, fault)},
    {"version", TEXT, offsetof(struct outcome, version)},
    {"compared_with", TEXT, offsetof(struct outcome, compared_with)},
    {"binaries", NUMBER, offsetof(struct outcome, binaries)},
    {"instrumented", NUMBER, offsetof(struct outcome, instrumented)},
    {"cpu_ms", NUMBER, offsetof(struct outcome, cpu_ms)},
    {"package", TEXTS, offsetof(struct outcome, packages)},
    {"loss", TEXTS, offsetof(struct outcome, losses)},
    {"difference", TEXTS, offsetof(struct outcome, differences)},
    {"remark", TEXTS, offsetof(struct outcome, remarks)},
};

static void write_line(FILE *out, const char *name, const char *value)
{
    if (!value)
        return;
    fprintf(out, "%s ", name);
    write_printable(out, value);
    fputc('\n', out);
}

char *note_text(const struct outcome *outcome, uint64_t key)
{
    struct text_stream text;
    FILE *out = text_begin(&text);

    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const void *member = (const char *)outcome + field->offset;
        if (field->type == NUMBER)
            fprintf(out, "%s %" PRIu64 "\n", field->name, *(const uint64_t *)member);
        else if (field->type == TEXT)
            write_line(out, field->name, *(const char *const *)member);
        else
            EACH (const char *, value, (const struct table *)member)
                write_line(out, field->name, *value);
    }
    fprintf(out, "key %" PRIu64 "\n", key);
    return text_end(&text);
}

static void read_line(struct outcome *outcome, const char *name, const char *value)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        void *member = (char *)outcome + field->offset;
        if (strcmp(field->name, name) != 0)
            continue;
        if (field->type == NUMBER)
            *(uint64_t *)member = strtoull(value, NULL, 10);
        else if (field->type == TEXT)
            *(const char **)member = value;
        else
            add_word(member, value);
    }
}

bool read_note(char *text, uint64_t key, struct outcome *outcome)
{
    if (!text || !has_suffix(text, format_string("\nkey %" PRIu64 "\n", key)))
        return false;
    *outcome = empty_outcome();
    for (char *value; (value = strsep(&text, "\n"));) {
        const char *name = strsep(&value, " ");
        if (value)
            read_line(outcome, name, value);
    }
    return outcome->result < RESULTS;
}

static const char note_suffix[] = ".done", held_note[] = "note";

static uint64_t hash_and_free(char *text)
{
    uint64_t hash = hash_string(text);
    free(text);
    return hash;
}

/* The files' hashes are added up, so that the order in which they are listed does not matter. */
static uint64_t hash_of_files(const struct rebuild *job)
{
    FTS *tree = fts_open((char *[]){(char *)job->source, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    uint64_t sum = 0;

    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        const struct stat *status = entry->fts_statp;
        if (strcmp(entry->fts_path, job->options->output) == 0)
            fts_set(tree, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            sum += hash_and_free(format_string("%s %ld %ld.%ld %o", entry->fts_path,
                                               status->st_size, status->st_mtim.tv_sec,
                                               status->st_mtim.tv_nsec, status->st_mode));
    }
    if (tree)
        fts_close(tree);
    return sum;
}

/* The specs files stand for the plugins, since each holds the version and its plugin's checksum. */
static uint64_t hash_of_plugins(void)
{
    struct table files = files_matching(library_directory(), "*/*.specs");
    uint64_t sum = 0;

    EACH (const char *, file, &files) {
        char *text = file_text(*file);
        sum += text ? hash_and_free(text) : 0;
    }
    return sum;
}

/* A build that did more with its tests will do for a run that asks for less. */
enum testing { TESTS_SKIPPED, TESTS_RUN, TESTS_PROFILED };

static enum testing testing_of(const struct rebuild *job)
{
    return skips_tests(job) ? TESTS_SKIPPED : profiles_tests(job) ? TESTS_PROFILED : TESTS_RUN;
}

uint64_t resume_key(const struct rebuild *job)
{
    const struct rebuild_options *options = job->options;
    uint64_t files = job->kind == ARCHIVE_PACKAGE ? 0 : hash_of_files(job);
    const char *profiles = getenv("DEB_BUILD_PROFILES");
    uint64_t arguments = options->instrumentation.filter_hash;

    EACH (const char *, argument, &options->instrumentation.arguments)
        arguments = hash_word(arguments, hash_string(*argument));

    return files + hash_of_plugins() + arguments + testing_of(job) +
           hash_and_free(format_string("%s %s %d%d %s", job->source,
                                       options->suffix ? options->suffix : "", options->uses_lto,
                                       options->uses_sbuild, profiles ? profiles : ""));
}

static const char *held_path(const struct rebuild *job, const char *name)
{
    return format_string("%s/%s", output_path(job, HELD_SUFFIX), name);
}

static const char *released_path(const struct rebuild *job, const char *name)
{
    return format_string("%s/%s", job->options->output, name);
}

static bool find_note(const struct rebuild *job, struct outcome *outcome)
{
    for (uint64_t more = 0; testing_of(job) + more <= TESTS_PROFILED; more++)
        if (read_note(file_text(output_path(job, note_suffix)), job->key + more, outcome) ||
            read_note(file_text(held_path(job, held_note)), job->key + more, outcome))
            return true;
    return false;
}

bool resume_load(struct rebuild *job)
{
    struct outcome outcome;

    if (!find_note(job, &outcome))
        return false;
    if (!outcome.version || (outcome.result != SKIPPED && outcome.packages.count == 0) ||
        first_refused_loss(job->options, &outcome))
        return false;
    EACH (const char *, name, &outcome.packages)
        if (strchr(*name, '/') || (access(released_path(job, *name), F_OK) != 0 &&
                                   access(held_path(job, *name), F_OK) != 0))
            return false;
    job->outcome = outcome;
    job->outcome.result = outcome.result == SKIPPED ? SKIPPED : BUILT_EARLIER;
    job->outcome.fault = NULL;
    return true;
}

/* The work folder may be on another file system, where mv copies. */
bool hold_packages(struct rebuild *job, const struct table *packages)
{
    const char *folder = output_path(job, HELD_SUFFIX);

    if (!make_folder(job, folder))
        return false;
    EACH (const char *, package, packages) {
        add_word(&job->outcome.packages, base_name(*package));
        if (!RUN(job, WORDS("mv", "--target-directory", folder, *package)))
            return false;
    }
    return write_text(job, held_path(job, held_note), note_text(&job->outcome, job->key));
}

static bool release(struct rebuild *job, const char *name, const char *path)
{
    return move_over(held_path(job, name), path) || errno == ENOENT || fail_at(job, path);
}

bool release_packages(struct rebuild *job)
{
    EACH (const char *, name, &job->outcome.packages)
        if (!release(job, *name, released_path(job, *name)))
            return false;
    if (!release(job, held_note, output_path(job, note_suffix)))
        return false;
    remove_tree(output_path(job, HELD_SUFFIX));
    return true;
}

void resume_forget(const struct rebuild *job)
{
    unlink(output_path(job, note_suffix));
    remove_tree(output_path(job, HELD_SUFFIX));
}
