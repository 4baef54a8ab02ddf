/* GitHub's Markdown. Names stand in code spans, where nothing becomes a link or a mention. */
#include "diff_views.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_ROWS = 10, MOST_REGIONS = 40, LONGEST_NAME = 120, LONGEST_NOTE = 400 };

static void write_span(FILE *out, const char *text, size_t width, bool is_in_table)
{
    char *copy = printable_copy(text, width);

    fputs("` ", out);
    for (const char *at = copy; *at; at++) {
        if (*at == '|' && is_in_table)
            fputc('\\', out);
        fputc(*at == '`' ? '\'' : *at == '\\' && at[1] == '|' ? '/' : *at, out);
    }
    fputs(" `", out);
    free(copy);
}

static void write_head(FILE *out, const char *what)
{
    fprintf(out, "\n| %s | before | after | change |\n|---|--:|--:|--:|\n", what);
}

static void write_row(FILE *out, const struct verdict *verdict, const struct increase *row)
{
    const char *stress = row->is_over ? "**" : "";

    fputs("| ", out);
    if (row == &verdict->total)
        fputs(row->name, out);
    else
        write_span(out, increase_title(row), LONGEST_NAME, true);
    fprintf(out, "%s | %s | %s | %s%s%s |\n", row->iterations ? " per iteration" : "",
            row->is_unpaired ? "" : amount_text(verdict, row, BEFORE),
            amount_text(verdict, row, AFTER), stress, row->is_unpaired ? "" : change_text(row),
            stress);
}

static void write_table(FILE *out, const struct verdict *verdict, const char *what,
                        const struct table *rows)
{
    if (rows->count)
        write_head(out, what);
    for (size_t i = 0; i < min_of(rows->count, MOST_ROWS); i++)
        write_row(out, verdict, table_at(rows, i));
    if (rows->count > MOST_ROWS)
        fprintf(out, "| and %" PRIu32 " more | | | |\n", rows->count - MOST_ROWS);
}

/* In a long list, the regions that failed go first. */
static void write_judged(FILE *out, const struct verdict *verdict)
{
    size_t written = 0;

    write_head(out, verdict->regions.count ? "region" : "");
    write_row(out, verdict, &verdict->total);
    for (int is_over = 1; is_over >= 0; is_over--)
        EACH (const struct increase, region, &verdict->regions)
            if (region->is_over == is_over && written++ < MOST_REGIONS)
                write_row(out, verdict, region);
    if (written > MOST_REGIONS)
        fprintf(out, "| and %zu more | | | |\n", written - MOST_REGIONS);
}

static struct table changed_functions(const struct diff *diff, enum figure metric)
{
    struct table rows = LIST(model_zone(diff->models[AFTER]), struct increase);

    for (const struct change *change = diff->changes; change < diff->changes + diff->count;
         change++) {
        struct increase row = {.name = change->function->source_name,
                               .amounts = {change->figures[BEFORE].of[metric].value,
                                           change->figures[AFTER].of[metric].value}};
        if (row.amounts[BEFORE] != row.amounts[AFTER])
            add_record(&rows, &row);
    }
    return rows;
}

static void write_remark(FILE *out, const char *kind, const char *remark)
{
    fprintf(out, "\n%s: ", kind);
    write_span(out, remark, LONGEST_NOTE, false);
    fputc('\n', out);
}

void write_diff_markdown(FILE *out, const struct diff *diff, const struct verdict *verdict)
{
    const char *metric = metric_name(verdict->metric);

    if (!verdict->has_limit)
        fprintf(out, "### Change in %s: %s\n", metric, change_text(&verdict->total));
    else if (verdict->is_passed)
        fprintf(out, "### Passed: %s grew by no more than %g%%\n", metric, verdict->percent);
    else if (verdict->fails_only_for_plain_code)
        fputs("### Failed: work grew in code whose instructions are not counted\n", out);
    else
        fprintf(out, "### Failed: %s grew by more than %g%%\n", metric, verdict->percent);
    write_judged(out, verdict);

    struct table functions =
        verdict->is_passed ? changed_functions(diff, verdict->metric) : verdict->functions;
    write_table(out, verdict, "function", &functions);
    write_table(out, verdict, "arc", &verdict->arcs);
    write_table(out, verdict, "line", &verdict->lines);
    write_table(out, verdict, "calls made by line", &verdict->calling_lines);
    if (verdict->path)
        write_remark(out, verdict->is_path_estimated ? "The likely way there" : "The way there",
                     verdict->path);
    EACH (const char *const, note, &verdict->notes)
        write_remark(out, "Note", *note);
    for (enum side side = BEFORE; side < SIDES; side++)
        EACH (const char *const, warning, &diff->models[side]->profile->warnings)
            write_remark(out, side == BEFORE ? "Warning (before)" : "Warning (after)", *warning);
}
