#include "rebuild_resume.h"

#include "lib/base/hash.h"
#include "rebuild_files.h"
#include "tool/util/capture.h"
#include "tool/util/escape.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"

#include <fts.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char note_suffix[] = ".done";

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

static uint64_t hash_of_arguments(const struct instrumentation *instrumentation)
{
    uint64_t hash = instrumentation->filter_hash;

    for (size_t i = 0; i < instrumentation->argument_count; i++)
        hash = hash_word(hash, hash_string(instrumentation->arguments[i]));
    return hash;
}

uint64_t resume_key(const struct rebuild *job)
{
    const struct rebuild_options *options = job->options;
    uint64_t files = job->kind == ARCHIVE_PACKAGE ? 0 : hash_of_files(job);

    return files + hash_of_plugins() + hash_of_arguments(&options->instrumentation) +
           hash_and_free(format_string("%s %s %d%d%d", job->source,
                                       options->suffix ? options->suffix : "", options->skips_tests,
                                       options->profiles_tests, options->uses_lto));
}

bool resume_load(struct rebuild *job, uint64_t key)
{
    struct outcome outcome = {.packages = word_list(), .remarks = word_list()};
    struct failure ignored;
    char *rest = read_text(output_path(job, note_suffix), &ignored);
    uint64_t found_key = 0;

    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *field = strsep(&value, " ");
        uint64_t number = value ? strtoull(value, NULL, 10) : 0;
        if (!value)
            continue;
        if (strcmp(field, "key") == 0)
            found_key = number;
        else if (strcmp(field, "version") == 0)
            outcome.version = value;
        else if (strcmp(field, "binaries") == 0)
            outcome.binaries = number;
        else if (strcmp(field, "instrumented") == 0)
            outcome.instrumented = number;
        else if (strcmp(field, "cpu_ms") == 0)
            outcome.cpu_ms = number;
        else if (strcmp(field, "package") == 0)
            add_word(&outcome.packages, value);
        else if (strcmp(field, "remark") == 0)
            add_word(&outcome.remarks, value);
    }
    if (found_key != key || !outcome.version || outcome.packages.count == 0)
        return false;
    EACH (const char *, package, &outcome.packages)
        if (access(format_string("%s/%s", job->options->output, *package), F_OK) != 0)
            return false;
    job->outcome = outcome;
    return true;
}

static void write_field(FILE *out, const char *field, const char *value)
{
    fprintf(out, "%s ", field);
    write_printable(out, value);
    fputc('\n', out);
}

/* The key comes last, so that a note that was cut short has none. */
bool resume_save(struct rebuild *job, uint64_t key)
{
    const struct outcome *outcome = &job->outcome;
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(open_memstream(&text, &size));

    write_field(out, "version", outcome->version);
    fprintf(out, "binaries %" PRIu64 "\ninstrumented %" PRIu64 "\ncpu_ms %" PRIu64 "\n",
            outcome->binaries, outcome->instrumented, outcome->cpu_ms);
    EACH (const char *, package, &outcome->packages)
        write_field(out, "package", *package);
    EACH (const char *, remark, &outcome->remarks)
        write_field(out, "remark", *remark);
    fprintf(out, "key %" PRIu64 "\n", key);
    fclose(out);
    return write_text(output_path(job, note_suffix), checked(text), 0666, &job->failure);
}

void resume_forget(const struct rebuild *job)
{
    unlink(output_path(job, note_suffix));
}
