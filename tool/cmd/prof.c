#include "arctally-version.h"
#include "commands.h"
#include "lib/base/system.h"
#include "shared/options.h"
#include "shared/output.h"
#include "tool/symbols/binary.h"
#include "tool/symbols/names.h"
#include "tool/util/compare.h"
#include "tool/util/escape.h"
#include "tool/util/inputs.h"
#include "tool/util/message.h"
#include "tool/view/prof_table.h"
#include "tool/view/text_table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct options {
    const char *program, *mon_path, *output;
    char sort, radix, statics; /* each is the letter of its option, or 0 */
    bool shows_unused, omits_heading, shows_summary, demangles;
};

static void set_letter(const struct setting *setting)
{
    char *choice = setting->member;

    if (*choice && *choice != setting->rule->letter)
        argp_error(setting->state, "-%c and -%c exclude each other", *choice,
                   setting->rule->letter);
    *choice = setting->rule->letter;
}

static void print_version(const struct setting *setting)
{
    fputs("prof: arctally " ARCTALLY_VERSION "\n", stderr);
    if (setting->state->argc == 2)
        exit(0);
}

static const struct option_rule rules[] = {
    {NULL, 'm', "FILE", "Read FILE (default: mon.out)", SETS(mon_path), .group = 1},
    {"input", 'i', NULL, NULL, SETS(mon_path), .flags = OPTION_ALIAS, .group = 1},
    {"output", 0, "FILE", "Write to FILE", SETS(output), .group = 1},
    {NULL, 't', NULL, "Sort by time (default)", SETS_BY(set_letter, sort), .group = 2},
    {NULL, 'c', NULL, "Sort by calls", SETS_BY(set_letter, sort), .group = 2},
    {NULL, 'n', NULL, "Sort by name", SETS_BY(set_letter, sort), .group = 2},
    {NULL, 'a', NULL, "Sort by address", SETS_BY(set_letter, sort), .group = 2},
    {NULL, 'o', NULL, "Show addresses in octal", SETS_BY(set_letter, radix), .group = 3},
    {NULL, 'x', NULL, "Show addresses in hexadecimal", SETS_BY(set_letter, radix), .group = 3},
    {NULL, 'g', NULL, "List static functions too", SETS_BY(set_letter, statics), .group = 4},
    {NULL, 'l', NULL, "Add their time to the global function before them (default)",
     SETS_BY(set_letter, statics), .group = 4},
    {NULL, 'z', NULL, "List functions with no calls and no time too", SETS(shows_unused),
     .group = 5},
    {NULL, 'h', NULL, "Leave out the heading", SETS(omits_heading), .group = 5},
    {NULL, 's', NULL, "Print a summary on stderr", SETS(shows_summary), .group = 5},
    {NULL, 'C', NULL, "Demangle C++ names", SETS(demangles), .group = 5},
    {NULL, 'V', NULL, "Print the version on stderr", .set = print_version, .group = 5},
    {0},
};

static const struct syntax syntax = {
    .rules = rules,
    .operand = {SETS(program)},
    .most_operands = 1,
    .usage = "[PROGRAM]",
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
    if (!binary_has_symbol_table(&binary))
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
    char key = *(char *)sort;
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
    struct options options = {.program = "a.out", .mon_path = "mon.out", .output = "-"};
    struct zone zone = {0};
    parse_command(&syntax, &options, argc, argv);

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
    struct destination destination =
        destination_open(strcmp(options.output, "-") == 0 ? NULL : options.output);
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
