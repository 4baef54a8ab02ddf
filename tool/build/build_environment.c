#include "build_environment.h"

#include "compilers.h"
#include "lib/base/text.h"
#include "lib/layout/build.h"
#include "tool/util/capture.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/state_files.h"
#include "tool/util/word_list.h"
#include "tool/util/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Names the directory made for one choice of compilers and options. */
#define SETUP_VARIABLE "ARCTALLY_BUILD_SETUP"

/* Perl records the compiler's search path for libraries, but for folders with this in their path.
 */
#define SPECS_FOLDER "gcc"
#define FIND_SPECS "-print-file-name=specs"

static const char *const targets[] = {"x86_64", "aarch64"};

struct setup {
    const struct instrumentation *instrumentation;
    struct table drivers;
    const char *folder;
    struct failure *failure;
};

void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        checked(NULL);
}

static char *joined(const char *list, const char *more)
{
    return list ? format_string("%s:%s", list, more) : checked(strdup(more));
}

static void put_first(const char *variable, const char *entry)
{
    const char *list = getenv(variable);
    set_variable(variable, list && list[0] ? joined(entry, list) : entry);
}

/* Undoes what an enclosing `arctally build` has set, so that the inner one's options apply. */
static void leave_outer_setup(void)
{
    static const char *const lists[] = {"LIBRARY_PATH", "COMPILER_PATH", "CCACHE_EXTRAFILES"};
    const char *outer = getenv(SETUP_VARIABLE);

    for (size_t i = 0; outer && outer[0] && i < COUNT_OF(lists); i++) {
        const char *kept = NULL;
        for (char **entry = split_search_path(getenv(lists[i])); *entry; entry++)
            if (!has_prefix(*entry, outer))
                kept = joined(kept, *entry);
        if (kept)
            set_variable(lists[i], kept);
        else
            unsetenv(lists[i]);
    }
}

static bool has_plugin(const struct gcc *gcc)
{
    return strstr(gcc->target, "-linux") && has_plugin_for(gcc->target, gcc->version);
}

/* The file that GCC finds takes the place of its own specs, so it has to start with them. */
static char *whole_specs(const struct gcc *gcc, const char *addition, struct failure *failure)
{
    const char *path = ask_driver(gcc->driver, FIND_SPECS);
    char *own = path && path[0] == '/' ? file_text(path) : ask_driver(gcc->driver, "-dumpspecs");
    if (!own) {
        fail(failure, "%s: cannot read this compiler's specs", gcc->driver);
        return NULL;
    }

    /* GCC refuses a third line end between entries. */
    size_t length = strlen(own);
    while (length > 0 && own[length - 1] == '\n')
        length--;
    return format_string("%.*s\n\n%s%s", (int)length, own,
                         length > 0 && own[length - 1] == ':' ? "\n" : "", addition);
}

/* A compiler pass that is told nothing of debug data makes lines and inlined calls. The driver does
   not learn of this, so the link can't lower the level of an LTO object, and the assembler gets no
   flag for DWARF 5, which some versions would need. Link-time passes follow their objects. */
static char *build_specs(const struct setup *setup, const char *target)
{
    const char *text = specs_text(setup->instrumentation, target, setup->failure);

    if (!text)
        return NULL;
    return format_string(
        "%s\n*cc1_options:\n"
        "+ %%{E|fwpa*|fltrans|fresolution=*|"
        "g|g0|g1|g2|g3|ggdb*|gdwarf|gdwarf-*|gstabs*|gctf*|gbtf|gtoggle|gsplit-dwarf"
        ":;:-gdwarf-4 -g1}\n",
        text);
}

static char *setup_specs_name(const char *target)
{
    return format_string("%.*s.specs", (int)strcspn(target, "-"), target);
}

static char *plain_note_command(const struct gcc *gcc)
{
    const char *note =
        format_string(has_plugin(gcc) ? BUILD_NOTE_PLAIN
                          "GCC %s (%s) was called by its full path, so its code is not "
                          "instrumented; name it in CC, or configure under 'arctally build'"
                                      : BUILD_NOTE_NO_PLUGIN,
                      gcc->version, gcc->target);
    return format_string("[ -d \"$" BUILD_NOTES_VARIABLE "\" ] && "
                         "touch \"$" BUILD_NOTES_VARIABLE "\"/%s 2>/dev/null",
                         quoted_for_shell(note));
}

/* A witness is a script that GCC runs in place of a compiler pass. It runs the real pass, and
 * leaves a note if that is without the plugin. */
static bool write_witnesses(const struct setup *setup, const struct gcc *gcc)
{
    static const char *const passes[] = {"cc1", "cc1plus", "f951"};

    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!write_state_file(
                format_string("%s/passes/%s/%s", setup->folder, gcc->folder, passes[i]),
                format_string("#!/bin/sh\n"
                              "case \" $* \" in\n"
                              "*' -E '* | *' -fplugin='*arctally*) ;;\n"
                              "*) %s ;;\n"
                              "esac\n"
                              "unset COMPILER_PATH\n"
                              "exec \"$(\"${COLLECT_GCC:-gcc}\" -print-prog-name=%s)\" \"$@\"\n",
                              plain_note_command(gcc), passes[i]),
                0755, setup->failure))
            return false;
    return true;
}

/* Whether the compiler takes the file that it is asked for from the setup, as the environment tells
   it to. */
static bool looks_in(const struct setup *setup, const struct gcc *gcc, const char *question)
{
    const char *found = ask_driver(gcc->driver, question);

    return found && has_prefix(found, setup->folder);
}

static bool write_specs(const struct setup *setup, const struct gcc *gcc)
{
    const char *addition = build_specs(setup, gcc->target);
    const char *text = addition ? whole_specs(gcc, addition, setup->failure) : NULL;

    return text && write_state_file(
                       format_string("%s/" SPECS_FOLDER "/%s/specs", setup->folder, gcc->folder),
                       text, 0644, setup->failure);
}

/* A build may record the wrapper's path, so this asks nothing of PATH or of arctally. */
static char *wrapper_text(const struct driver *driver)
{
    const struct gcc *gcc = driver->gcc;
    const char *path = quoted_for_shell(driver->path);

    if (has_plugin(gcc))
        return format_string("#!/bin/sh\n# GCC %s\nexec %s ${" SETUP_VARIABLE
                             ":+\"-specs=$" SETUP_VARIABLE "/%s\"} \"$@\"\n",
                             gcc->version, path, setup_specs_name(gcc->target));
    return format_string("#!/bin/sh\ncase \" $* \" in *' -c '* | *' -o'*) %s ;; esac\n"
                         "exec %s \"$@\"\n",
                         plain_note_command(gcc), path);
}

/* The wrappers go just before their drivers on PATH, and so behind a folder of ccache's links. */
static void put_on_path(const char *wrappers, const char *directory)
{
    const char *path = NULL;

    for (char **entry = split_search_path(getenv("PATH")); *entry; entry++) {
        if (strcmp(*entry, directory) == 0)
            path = joined(path, wrappers);
        if (strcmp(*entry, wrappers) != 0)
            path = joined(path, *entry);
    }
    if (path)
        set_variable("PATH", path);
}

static void replace_in_compiler_variables(const char *driver, const char *wrapper)
{
    for (size_t i = 0; i < COUNT_OF(compiler_variables); i++) {
        const char *value = getenv(compiler_variables[i]);
        const char *padded = format_string(" %s ", value ? value : "");
        const char *place = strstr(padded, format_string(" %s ", driver));
        if (value && place) {
            int start = (int)(place - padded);
            set_variable(compiler_variables[i], format_string("%.*s%s%s", start, value, wrapper,
                                                              value + start + strlen(driver)));
        }
    }
}

static bool wrap_drivers(const struct setup *setup, const struct gcc *gcc)
{
    EACH (const struct driver, driver, &setup->drivers) {
        if (driver->gcc != gcc)
            continue;
        const char *name = base_name(driver->path);
        const char *directory = format_string("%.*s", (int)(name - driver->path - 1), driver->path);
        const char *wrappers =
            state_path("wrappers", format_string("%s %s %s", directory, gcc->folder, gcc->version));
        const char *wrapper = format_string("%s/%s", wrappers, name);

        if (!write_state_file(wrapper, wrapper_text(driver), 0755, setup->failure))
            return false;
        put_on_path(wrappers, directory);
        replace_in_compiler_variables(driver->path, wrapper);
    }
    return true;
}

static bool reach(const struct setup *setup, const struct gcc *gcc)
{
    if (!has_plugin(gcc))
        return write_witnesses(setup, gcc) &&
               (looks_in(setup, gcc, "-print-prog-name=cc1") || wrap_drivers(setup, gcc));
    if (looks_in(setup, gcc, FIND_SPECS))
        return true;
    return write_specs(setup, gcc) && (looks_in(setup, gcc, FIND_SPECS) ||
                                       (write_witnesses(setup, gcc) && wrap_drivers(setup, gcc)));
}

/* Makes the folder, with a specs file in it for each installed target. ccache sees no flag, so it
   is told to hash those. */
static bool make_folder(struct setup *setup)
{
    const char *texts[COUNT_OF(targets)] = {0};
    const char *identity = "";

    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (access(installed_specs_path(targets[i], false), R_OK) != 0)
            continue;
        if (!(texts[i] = build_specs(setup, targets[i])))
            return false;
        identity = joined(identity, texts[i]);
    }
    EACH (const struct driver, driver, &setup->drivers) {
        const struct gcc *gcc = driver->gcc;
        if (!driver->is_first)
            continue;
        const char *part =
            has_plugin(gcc) ? whole_specs(gcc, gcc->home, setup->failure) : gcc->home;
        if (!part)
            return false;
        identity = joined(identity, part);
    }
    setup->folder = state_path("build", identity);

    const char *configured = command_output(WORDS("ccache", "--get-config", "extra_files_to_hash"));
    if (configured && configured[0])
        set_variable("CCACHE_EXTRAFILES", configured);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (texts[i]) {
            const char *path = format_string("%s/%s", setup->folder, setup_specs_name(targets[i]));
            if (!write_state_file(path, texts[i], 0644, setup->failure))
                return false;
            put_first("CCACHE_EXTRAFILES", path);
        }
    return true;
}

bool enter_build_environment(const struct instrumentation *instrumentation, struct failure *failure)
{
    leave_outer_setup();
    struct setup setup = {instrumentation, find_compilers(), .failure = failure};

    if (!check_installation(failure) || !check_state_directory(failure) || !make_folder(&setup))
        return false;
    set_variable(SETUP_VARIABLE, setup.folder);
    put_first("LIBRARY_PATH", format_string("%s/" SPECS_FOLDER, setup.folder));
    put_first("COMPILER_PATH", format_string("%s/passes", setup.folder));
    EACH (const struct driver, driver, &setup.drivers)
        if (driver->is_first && !reach(&setup, driver->gcc))
            return false;
    return true;
}
