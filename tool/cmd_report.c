#include "cli.h"
#include "report.h"

#include <stdlib.h>
#include <string.h>

enum sort_key { BY_SELF, BY_TOTAL, BY_CALLS, BY_NAME };
enum { OPTION_JSON = 256, OPTION_CSV };

struct options {
    struct files files;
    void (*write)(const struct destination *, const struct report *);
    enum sort_key sort;
    size_t limit;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    static const char *const sort_keys[] = {"self", "total", "calls", "name", NULL};
    struct options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->files;
        return 0;
    case OPTION_JSON:
    case OPTION_CSV:
        if (options->write == (key == OPTION_JSON ? write_report_csv : write_report_json))
            argp_error(state, "choose one of --json and --csv");
        options->write = key == OPTION_JSON ? write_report_json : write_report_csv;
        return 0;
    case 's':
        options->sort = parse_choice(state, "--sort", value, sort_keys);
        return 0;
    case 'n':
        options->limit = parse_count(state, "--limit", value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"json", OPTION_JSON, NULL, 0, "Write functions and arcs as JSON", 0},
            {"csv", OPTION_CSV, NULL, 0, "Write the table as CSV", 0},
            {"sort", 's', "KEY", 0, "Sort by self (default), total, calls or name", 0},
            {"limit", 'n', "N", 0, "Show only the first N rows", 0},
            {0},
        },
    .parser = parse_option,
    .doc = "Show calls and measured time for each function.\v"
           "Examples:\n"
           "  arctally report -n 20\n"
           "  arctally report --sort calls --csv -o calls.csv\n"
           "  arctally report --json -i run1 | jq '.functions[0]'",
    .children = (const struct argp_child[]){{.argp = &files_parser}, {0}},
};

static int compare_rows(const void *left, const void *right, void *sort)
{
    const struct function *a = *(const struct function *const *)left;
    const struct function *b = *(const struct function *const *)right;
    const int orders[] = {
        [BY_SELF] = compare_descending(a->figures.self.nanoseconds, b->figures.self.nanoseconds),
        [BY_TOTAL] = compare_descending(a->figures.total.nanoseconds, b->figures.total.nanoseconds),
        [BY_CALLS] = compare_descending(a->figures.calls, b->figures.calls),
    };
    enum sort_key key = *(enum sort_key *)sort;

    int order = 0;
    if (key != BY_NAME)
        order = orders[key] ? orders[key] : orders[BY_CALLS] ? orders[BY_CALLS] : orders[BY_TOTAL];
    if (!order)
        order = strcmp(a->name, b->name);
    if (!order)
        order = strcmp(a->module, b->module);
    return order ? order : (a > b) - (a < b);
}

static struct report select_rows(const struct model *model, struct options *options)
{
    struct report report = {.model = model,
                            .rows = allocate(model->function_count, sizeof(void *))};

    for (size_t i = OUTSIDE + 1; i < model->function_count; i++)
        if (was_seen(&model->functions[i].figures) || model->functions[i].is_instrumented)
            report.rows[report.row_count++] = &model->functions[i];
    qsort_r(report.rows, report.row_count, sizeof(void *), compare_rows, &options->sort);
    report.rows_left_out = report.row_count - min_of(report.row_count, options->limit);
    report.row_count -= report.rows_left_out;
    if (options->write == write_report_json && !report.rows_left_out &&
        report.row_count < options->limit)
        report.rows[report.row_count++] = &model->functions[OUTSIDE];
    return report;
}

static int run(int argc, char **argv)
{
    struct options options = {.write = write_report_table, .limit = SIZE_MAX};
    parse_options(&parser, argc, argv, 0, &options);

    struct profile *profile = profile_open(options.files.input, 0);
    struct report report = select_rows(model_build(profile), &options);
    struct destination destination = destination_open(options.files.output);
    options.write(&destination, &report);
    destination_close(&destination);
    if (options.write != write_report_json)
        print_warnings(profile);
    return 0;
}

const struct command report_command = {"report", "Show calls and time for each function", run};
