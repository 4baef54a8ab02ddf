#include "cli.h"
#include "profile.h"
#include "profile/classic.h"

#include <string.h>

struct options {
    struct files files;
    size_t format;
    const char *module;
};

static const char *const format_names[] = {"gmon", "mon", NULL};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->files;
        return 0;
    case 'f':
        options->format = parse_choice(state, "--format", value, format_names);
        return 0;
    case 'm':
        options->module = value;
        return 0;
    case ARGP_KEY_END:
        if (options->format == SIZE_MAX)
            argp_error(state, "choose a format with --format");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"format", 'f', "FORMAT", 0, "gmon or mon", 0},
            {"module", 'm', "NAME", 0, "Describe this library or executable, and not the main one",
             0},
            {0},
        },
    .parser = parse_option,
    .doc = "Write a profile in another program's format, also after a crash or a kill.\v"
           "Examples:\n"
           "  arctally export --format gmon && gprof app gmon.out\n"
           "  arctally export --format gmon --module libz.so.1 -o libz.gmon",
    .children = (const struct argp_child[]){{.argp = &files_parser}, {0}},
};

/* With no name: the main executable, or else the only instrumented module. */
static uint32_t choose_module(const struct profile *profile, const char *name)
{
    const struct tally *tally = &profile->tally;
    uint32_t chosen = name ? 0 : tally_main_executable(tally);
    const char *choices = "";
    size_t matches = 0;

    if (chosen)
        return chosen;
    for (uint32_t number = 1; number <= tally->modules.count; number++) {
        const struct tally_module *module = tally_module(tally, number);
        char id[MODULE_ID_TEXT_SIZE];
        if (!has_classic_files(module))
            continue;
        module_id_text(&module->id, id);
        choices = format_string("%s%s%s (%s)", choices, choices[0] ? ", " : "",
                                base_name(module->path), id);
        if (!name || strcmp(name, base_name(module->path)) == 0 ||
            strcmp(name, module->path) == 0 || strcmp(name, id) == 0) {
            chosen = number;
            matches++;
        }
    }
    if (!choices[0])
        die("%s: it holds no instrumented module", profile->path);
    if (matches != 1)
        die("%s: give --module the name or build ID of one of: %s", profile->path, choices);
    return chosen;
}

static int run(int argc, char **argv)
{
    struct options options = {.format = SIZE_MAX};
    parse_options(&parser, argc, argv, 0, &options);

    struct profile *profile = profile_open(options.files.input, 0);
    const char *path =
        options.files.output ? options.files.output : classic_file_name(options.format);
    print_warnings(profile);
    int error = classic_write(&profile->graph, choose_module(profile, options.module),
                              options.format, AT_FDCWD, path);
    if (error)
        die("%s: cannot write: %s", path,
            error == -EEXIST ? "it is not a regular file" : error_text(error));
    return 0;
}

const struct command export_command = {"export", "Write a profile in another program's format",
                                       run};
