#include "arctally-version.h"
#include "commands.h"
#include "lib/base/system.h"
#include "tool/symbols/binary.h"
#include "tool/symbols/names.h"
#include "tool/util/compare.h"
#include "tool/util/destination.h"
#include "tool/util/escape.h"
#include "tool/util/inputs.h"
#include "tool/util/message.h"
#include "tool/util/options.h"
#include "tool/view/prof_table.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OPTION_OUTPUT = 256 };

struct options {
    const char *program, *mon_path, *output;
    int sort, radix, statics; /* each is the letter of its option, or 0 */
    bool shows_unused, omits_heading, shows_summary, demangles;
};

static void choose(struct argp_state *state, int *choice, int key)
{
    if (*choice && *choice != key)
        argp_error(state, "-%c and -%c exclude each other", *choice, key);
    *choice = key;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case 't':
    case 'c':
    case 'n':
    case 'a':
        choose(state, &options->sort, key);
        return 0;
    case 'o':
    case 'x':
        choose(state, &options->radix, key);
        return 0;
    case 'g':
    case 'l':
        choose(state, &options->statics, key);
        return 0;
    case 'z':
        options->shows_unused = true;
        return 0;
    case 'h':
        options->omits_heading = true;
        return 0;
    case 's':
        options->shows_summary = true;
        return 0;
    case 'C':
        options->demangles = true;
        return 0;
    case 'V':
        fputs("prof: arctally " ARCTALLY_VERSION "\n", stderr);
        if (state->argc == 2)
            exit(0);
        return 0;
    case 'm':
    case 'i':
        options->mon_path = value;
        return 0;
    case OPTION_OUTPUT:
        options->output = strcmp(value, "-") == 0 ? NULL : value;
        return 0;
    case ARGP_KEY_ARG:
        options->program = value;
        return state->arg_num == 0 ? 0 : ARGP_ERR_UNKNOWN;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {NULL, 'm', "FILE", 0, "Read FILE (default: mon.out)", 1},
            {"input", 'i', NULL, OPTION_ALIAS, NULL, 1},
            {"output", OPTION_OUTPUT, "FILE", 0, "Write to FILE", 1},
            {NULL, 't', NULL, 0, "Sort by time (default)", 2},
            {NULL, 'c', NULL, 0, "Sort by calls", 2},
            {NULL, 'n', NULL, 0, "Sort by name", 2},
            {NULL, 'a', NULL, 0, "Sort by address", 2},
            {NULL, 'o', NULL, 0, "Show addresses in octal", 3},
            {NULL, 'x', NULL, 0, "Show addresses in hexadecimal", 3},
            {NULL, 'g', NULL, 0, "List static functions too", 4},
            {NULL, 'l', NULL, 0, "Add their time to the global function before them (default)", 4},
            {NULL, 'z', NULL, 0, "List functions with no calls and no time too", 5},
            {NULL, 'h', NULL, 0, "Leave out the heading", 5},
            {NULL, 's', NULL, 0, "Print a summary on stderr", 5},
            {NULL, 'C', NULL, 0, "Demangle C++ names", 5},
            {NULL, 'V', NULL, 0, "Print the version on stderr", 5},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[PROGRAM]",
    .doc = "Show a mon.out as System V's prof does. PROGRAM (default: a.out) supplies the names.\v"
           "Examples:\n"
           "  arctally prof -g app\n"
           "  arctally prof -gc -m arctally.data/libz.so.1.mon.out libz.so.1",
};

static struct mon_file read_mon_file(const char *path, struct zone *zone)
{
    struct failure failure;
    struct mon_file mon;
    struct stat status;

    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    int error = fd < 0 ? fd : status_at(fd, "", &status);
    if (error)
        die("%s: cannot open: %s", path, error_text(error));
    if (!S_ISREG(status.st_mode))
        die("%s: not a mon.out: it is not a regular file", path);
    note_input(path);
    size_t size = (size_t)status.st_size;
    if (size > TABLES_SIZE_LIMIT)
        die("%s: not a mon.out: it is past the limit of %" PRIu64 " bytes", path,
            TABLES_SIZE_LIMIT);

    void *data = zone_take(zone, size, 1);
    error = data ? read_exactly(fd, data, size, 0) : -ENOMEM;
    if (error)
        die("%s: cannot read: %s", path, error_text(error));
    if (!mon_parse(&mon, (struct bytes){data, size}, &failure))
        die("%s: %s", path, failure.message);
    return mon;
}

static const struct description *read_symbols(const char *path, struct zone *zone)
{
    struct failure failure;
    struct binary binary;

    if (!binary_open(&binary, path, NULL, &failure))
        die("%s; name the program that wrote the file, as in: arctally prof ./app",
            failure.message);
    if (!binary_has_section(&binary, SHT_SYMTAB))
        die("%s: it has no symbols, since it is stripped; 'arctally report' needs none", path);
    const struct description *symbols = binary_describe(&binary, false, zone);
    if (!symbols)
        die("%s: its symbols cannot be read", path);
    binary_close(&binary);
    return symbols;
}

static int compare_rows(const void *left, const void *right, void *sort)
{
    const struct prof_row *a = left;
    const struct prof_row *b = right;
    int key = *(int *)sort;
    int by_ticks = compare_descending(a->ticks, b->ticks);
    int by_calls = compare_descending(a->calls, b->calls);

    int order = key == 'n' ? strcmp(a->name, b->name) : 0;
    if (key != 'n' && key != 'a')
        order = (key == 'c' && by_calls) || !by_ticks ? by_calls : by_ticks;
    return order ? order : compare_descending(b->address, a->address);
}

static void print_rows(FILE *out, const struct prof_table *table, const struct options *options)
{
    uint64_t ticks_so_far = 0;

    if (!options->omits_heading)
        fprintf(out, "%s %%Time Seconds Cumsecs     #Calls   msec/call  Name\n",
                options->radix ? "   Address" : "");
    for (const struct prof_row *row = table->rows; row < table->rows + table->row_count; row++) {
        if (!row->is_listed || (!row->ticks && !row->calls && !options->shows_unused))
            continue;
        ticks_so_far += row->ticks;
        if (options->radix)
            fprintf(out, options->radix == 'o' ? "%10" PRIo64 : "%10" PRIx64, row->address);
        fprintf(out, " %5.1f %7.2f %7.2f", percent_of(row->ticks, table->ticks),
                (double)row->ticks / MON_RATE, (double)ticks_so_far / MON_RATE);
        if (row->calls)
            fprintf(out, " %10" PRIu64 " %11.4f  ", row->calls,
                    1000.0 * (double)row->ticks / MON_RATE / (double)row->calls);
        else
            fprintf(out, "%25s", "");
        write_printable(out, row->name);
        fputc('\n', out);
    }
}

static int run(int argc, char **argv)
{
    struct options options = {.program = "a.out", .mon_path = "mon.out"};
    struct zone zone = {0};
    parse_options(&parser, argc, argv, 0, &options);

    struct mon_file mon = read_mon_file(options.mon_path, &zone);
    const struct description *symbols = read_symbols(options.program, &zone);
    struct prof_table table = make_prof_table(&mon, symbols, options.statics == 'g');
    if (table.unmatched_counts || mon.header->low >= symbols->info->text_end ||
        mon.header->high <= symbols->info->text_start)
        die("%s: it does not match %s: another program or build wrote it", options.mon_path,
            options.program);

    if (mon.header->high != round_up(symbols->info->text_end, BIN_BYTES))
        print_message("warning: %s: its range of addresses is not that of %s; another build may "
                      "have written it",
                      options.mon_path, options.program);

    size_t statics_hidden = 0;
    for (size_t i = 0; i < table.row_count; i++) {
        statics_hidden += !table.rows[i].is_listed && table.rows[i].calls;
        if (options.demangles)
            table.rows[i].name = demangled(&zone, table.rows[i].name);
    }
    qsort_r(table.rows, table.row_count, sizeof *table.rows, compare_rows, &options.sort);
    struct destination destination = destination_open(options.output);
    print_rows(destination.stream, &table, &options);
    destination_close(&destination);
    if (options.shows_summary)
        fprintf(stderr,
                "%" PRIu64 " counts, %" PRIu64
                " ticks at %d a second in %zu bins, %zu symbols, %zu "
                "called static functions not listed\n",
                mon.header->count_records - (mon.header->count_records > 0), table.ticks, MON_RATE,
                mon.bin_count, table.row_count, statics_hidden);
    return 0;
}

const struct command prof_command = {"prof", "Show a mon.out as System V's prof does", run};
