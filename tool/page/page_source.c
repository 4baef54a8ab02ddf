#include "page_parts.h"

#include "lib/base/hash.h"
#include "tool/symbols/source_file.h"
#include "tool/util/memory.h"
#include "tool/util/numbers.h"

#include <inttypes.h>

/* A function matters with a thousandth of any figure. Without debug data its end is not known. */
enum { LEAST_PER_MILLION = 1000, MOST_BYTES = 1 << 20, GUESSED_LINES = 40, LONGEST_LINE = 400 };

struct candidate {
    uint64_t rank; /* the lowest matters most */
    uint32_t number;
};

struct known_file {
    uint64_t hash;
    bool was_sought, was_found;
    struct source_file source;
};

static uint64_t largest_share(const struct page_function *entry)
{
    uint64_t share = 0;

    for (enum figure figure = 0; figure < FIGURES; figure++)
        if (entry->model->whole.of[figure].value)
            share = max_of(share, in_proportion(1000000, entry->function->figures.of[figure].value,
                                                entry->model->whole.of[figure].value));
    return share;
}

static struct table list_candidates(const struct export_request *request, const struct table *all,
                                    struct zone *zone)
{
    enum { FEW_FUNCTIONS = 200 };
    struct table candidates = LIST(zone, struct candidate);

    EACH (const struct page_function, entry, all)
        if (entry->model == request->model && entry->function->line && entry->function->path[0] &&
            !entry->function->is_std &&
            (all->count <= FEW_FUNCTIONS || largest_share(entry) >= LEAST_PER_MILLION))
            add_record(&candidates,
                       &(struct candidate){~largest_share(entry), table_index(all, entry)});
    table_sort(&candidates);
    return candidates;
}

/* Returns its bytes. */
static size_t write_lines(struct json *json, const struct function *function,
                          const struct source_file *source)
{
    size_t last =
        min_of(function->last_line ? function->last_line : (size_t)function->line + GUESSED_LINES,
               source->lines.count);
    size_t bytes = 0;

    for (size_t number = function->line; number <= last && bytes < MOST_BYTES; number++) {
        const char *text = *(const char **)table_at(&source->lines, number - 1);
        json_line(json, number > function->line ? "\n" : NULL);
        json_text(json, NULL, format_string("%.*s", LONGEST_LINE, text));
        bytes += strnlen(text, LONGEST_LINE) + 1;
        if (!function->last_line && text[0] == '}')
            break;
    }
    return bytes;
}

void write_page_source(FILE *out, const struct export_request *request,
                       const struct page_functions *functions)
{
    const struct tally *tally = &request->model->profile->tally;
    const struct tally_module *program = main_module(tally);
    struct zone zone = {0};
    struct table files = KEYED_TABLE(&zone, struct known_file, was_sought);
    struct json *json = &(struct json){.out = out, .is_tight = true};
    size_t bytes = 0;

    if (request->omits_source) {
        json_null(json, NULL);
        return;
    }
    struct table candidates = list_candidates(request, &functions->all, &zone);
    json_object(json, NULL);
    EACH (const struct candidate, candidate, &candidates) {
        const struct function *function =
            ((struct page_function *)table_at(&functions->all, candidate->number))->function;
        struct known_file *file = record_for_word(&files, hash_string(function->path));
        if (!file->was_sought && bytes < MOST_BYTES)
            file->was_found =
                source_file_read(&file->source, function->path, request->source_directory, &zone);
        file->was_sought = true;
        if (!file->was_found || bytes >= MOST_BYTES)
            continue;
        bool is_newer = program && program->started_ns &&
                        file->source.changed > (time_t)(program->started_ns / NS_PER_SECOND);
        json_line(json, "\n");
        json_object(json, format_in(&zone, "%" PRIu32, candidate->number));
        json_bool(json, "isNewer", is_newer);
        json_array(json, "lines");
        bytes += 1 + write_lines(json, function, &file->source);
        json_end(json);
        json_end(json);
    }
    json_end(json);
    zone_release(&zone);
}
