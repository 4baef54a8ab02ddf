#include "options.h"

#include "lib/layout/format.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *default_profile(void)
{
    const char *chosen = getenv("ARCTALLY_DIR");
    return chosen && chosen[0] ? chosen : DEFAULT_PROFILE;
}

size_t parse_choice(const struct argp_state *state, const char *option, const char *value,
                    const char *const *choices)
{
    const char *list = "";

    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(value, choices[i]) == 0)
            return i;
        list = format_string("%s%s%s", list, i == 0 ? "" : (choices[i + 1] ? ", " : " or "),
                             choices[i]);
    }
    argp_error(state, "%s takes %s, not '%s'", option, list, value);
    exit(STATUS_MISUSE);
}

size_t parse_count(const struct argp_state *state, const char *option, const char *value)
{
    char *end = NULL;
    errno = 0;
    unsigned long count = strtoul(value, &end, 10);
    if (value[0] < '0' || value[0] > '9' || *end || errno)
        argp_error(state, "%s takes a whole number, not '%s'", option, value);
    return count;
}

double read_decimal(const char *value, const char *unit)
{
    char *end = NULL;
    double number = strtod(value, &end);
    return end != value && (!*end || strcmp(end, unit) == 0) ? number : NAN;
}

pid_t parse_process_id(const struct argp_state *state, const char *value)
{
    size_t number = parse_count(state, "--pid", value);

    if (number - 1 >= INT32_MAX)
        argp_error(state, "--pid takes a process ID, not '%s'", value);
    return (pid_t)number;
}

static const char *option_of(const struct setting *setting)
{
    return format_string("--%s", setting->rule->name);
}

void set_flag(const struct setting *setting)
{
    *(bool *)setting->member = true;
}

void set_count(const struct setting *setting)
{
    *(size_t *)setting->member = parse_count(setting->state, option_of(setting), setting->value);
}

void set_number(const struct setting *setting)
{
    const struct number_range *range = &setting->rule->range;
    double number = *(double *)setting->member = read_decimal(setting->value, range->unit);

    if (!(number >= range->least && number <= range->most))
        argp_error(setting->state, "%s takes %s, not '%s'", option_of(setting), range->description,
                   setting->value);
}

void set_choice(const struct setting *setting)
{
    *(unsigned *)setting->member = (unsigned)parse_choice(setting->state, option_of(setting),
                                                          setting->value, setting->rule->choices);
}

void set_text(const struct setting *setting)
{
    *(const char **)setting->member = setting->value;
}

void set_folder(const struct setting *setting)
{
    *(const char **)setting->member = without_trailing_slashes(setting->value);
}

void add_to_list(const struct setting *setting)
{
    add_word(setting->member, setting->value);
}

void set_command(const struct setting *setting)
{
    *(char ***)setting->member = &setting->state->argv[setting->state->next - 1];
    setting->state->next = setting->state->argc;
}

/* The input of `argp` is the parser itself. */
struct option_parser {
    struct argp argp;
    const struct syntax *syntax;
    char *options;
    struct option_parser *child; /* or NULL */
};

static int key_of(const struct syntax *syntax, const struct option_rule *rule)
{
    return rule->letter ? rule->letter : UCHAR_MAX + 1 + (int)(rule - syntax->rules);
}

static const struct option_rule *rule_for(const struct syntax *syntax, int key, unsigned operands)
{
    for (const struct option_rule *rule = syntax->rules; rule && rule->set; rule++)
        if (key_of(syntax, rule) == key)
            return rule;
    bool has_room =
        syntax->operand.set && (!syntax->most_operands || operands < syntax->most_operands);
    return key == ARGP_KEY_ARG && has_room ? &syntax->operand : NULL;
}

static error_t follow_syntax(int key, char *value, struct argp_state *state)
{
    const struct option_parser *parser = state->input;
    const struct syntax *syntax = parser->syntax;
    const struct option_rule *rule = rule_for(syntax, key, state->arg_num);
    char *options = parser->options;

    if (rule && rule->mark)
        *(bool *)(options + rule->mark - 1) = true;
    if (rule)
        rule->set(
            &(struct setting){state, rule, value ? value : rule->implied, options + rule->offset});
    else if (key == ARGP_KEY_INIT && syntax->child)
        state->child_inputs[0] = parser->child;
    else if (key == ARGP_KEY_NO_ARGS && syntax->missing_operand)
        argp_error(state, "%s", syntax->missing_operand);
    else if (key == ARGP_KEY_END && syntax->finish)
        syntax->finish(options, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as syntaxes have children
static struct option_parser *parser_for(const struct syntax *syntax, char *options)
{
    static struct zone zone;
    struct table list = LIST(&zone, struct argp_option);
    struct argp_child *children = allocate_in(&zone, 2, sizeof *children);
    struct option_parser *parser = allocate_in(&zone, 1, sizeof *parser);
    struct option_parser *child =
        syntax->child ? parser_for(syntax->child, options + syntax->child_offset) : NULL;

    for (const struct option_rule *rule = syntax->rules; rule && rule->set; rule++)
        add_record(&list, &(struct argp_option){rule->name, key_of(syntax, rule), rule->argument,
                                                rule->flags, rule->help, rule->group});
    add_record(&list, &(struct argp_option){0});
    children->argp = child ? &child->argp : NULL;
    *parser = (struct option_parser){
        {list.records, follow_syntax, syntax->usage, syntax->doc, .children = children},
        syntax,
        options,
        child};
    return parser;
}

void parse_command(const struct syntax *syntax, void *options, int argc, char **argv)
{
    struct option_parser *parser = parser_for(syntax, options);
    unsigned flags = syntax->operand.set == set_command ? ARGP_IN_ORDER : 0;

    argp_err_exit_status = STATUS_MISUSE;
    if (argp_parse(&parser->argp, argc, argv, flags, NULL, parser) != 0)
        exit(STATUS_MISUSE);
}
