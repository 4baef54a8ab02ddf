#include "build_environment.h"

#include "compilers.h"
#include "lib/base/text.h"
#include "lib/layout/build.h"
#include "tool/util/capture.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/search_path.h"
#include "tool/util/state_files.h"
#include "tool/util/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Names the directory made for one choice of compilers and options. */
#define SETUP_VARIABLE "ARCTALLY_BUILD_SETUP"

/* Perl records the compiler's search path for libraries, but for folders with this in their path.
 */
#define SPECS_FOLDER "gcc"

static const char *const targets[] = {"x86_64", "aarch64"};

void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        die("%s: %s", name, strerror(errno));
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

static bool is_first_of_its_gcc(const struct compilers *compilers, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (compilers->drivers[i].gcc == compilers->drivers[index].gcc)
            return false;
    return true;
}

static bool has_plugin(const struct gcc *gcc)
{
    return strstr(gcc->target, "-linux") && has_plugin_for(gcc->target, gcc->version);
}

static char *specs_in_use(const struct gcc *gcc)
{
    return command_output((const char *[]){gcc->driver, "-print-file-name=specs", NULL});
}

/* The file that GCC finds takes the place of its own specs, so it has to start with them. */
static char *whole_specs(const struct gcc *gcc, const char *addition)
{
    const char *path = specs_in_use(gcc);
    char *own = path && path[0] == '/'
                    ? file_text(path)
                    : command_output((const char *[]){gcc->driver, "-dumpspecs", NULL});
    if (!own)
        die("%s: cannot read this compiler's specs", gcc->driver);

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
static char *build_specs(const struct instrumentation *instrumentation, const char *target)
{
    return format_string(
        "%s\n*cc1_options:\n"
        "+ %%{E|fwpa*|fltrans|fresolution=*|"
        "g|g0|g1|g2|g3|ggdb*|gdwarf|gdwarf-*|gstabs*|gctf*|gbtf|gtoggle|gsplit-dwarf"
        ":;:-gdwarf-4 -g1}\n",
        specs_text(instrumentation, target));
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
static void write_witnesses(const char *setup, const struct gcc *gcc)
{
    static const char *const passes[] = {"cc1", "cc1plus", "f951"};

    for (size_t i = 0; i < COUNT_OF(passes); i++)
        write_state_file(
            format_string("%s/passes/%s/%s", setup, gcc->folder, passes[i]),
            format_string("#!/bin/sh\n"
                          "case \" $* \" in\n"
                          "*' -E '* | *' -fplugin='*arctally*) ;;\n"
                          "*) %s ;;\n"
                          "esac\n"
                          "unset COMPILER_PATH\n"
                          "exec \"$(\"${COLLECT_GCC:-gcc}\" -print-prog-name=%s)\" \"$@\"\n",
                          plain_note_command(gcc), passes[i]),
            0755);
}

/* Returns false if the compiler does not look where the environment tells it to. */
static bool reach_by_environment(const char *setup, const struct gcc *gcc,
                                 const struct instrumentation *instrumentation)
{
    const char *found = NULL;

    if (has_plugin(gcc)) {
        const char *path = format_string("%s/" SPECS_FOLDER "/%s/specs", setup, gcc->folder);
        found = specs_in_use(gcc);
        if (!found || !has_prefix(found, setup)) {
            write_state_file(path, whole_specs(gcc, build_specs(instrumentation, gcc->target)),
                             0644);
            found = specs_in_use(gcc);
        }
        if (found && has_prefix(found, setup))
            return true;
        write_witnesses(setup, gcc);
        return false;
    }
    write_witnesses(setup, gcc);
    found = command_output((const char *[]){gcc->driver, "-print-prog-name=cc1", NULL});
    return found && has_prefix(found, setup);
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

static void wrap_drivers(const struct compilers *compilers, const struct gcc *gcc)
{
    for (size_t i = 0; i < compilers->count; i++) {
        const struct driver *driver = &compilers->drivers[i];
        if (driver->gcc != gcc)
            continue;
        const char *name = base_name(driver->path);
        const char *directory = format_string("%.*s", (int)(name - driver->path - 1), driver->path);
        const char *wrappers =
            state_path("wrappers", format_string("%s %s %s", directory, gcc->folder, gcc->version));
        const char *wrapper = format_string("%s/%s", wrappers, name);

        write_state_file(wrapper, wrapper_text(driver), 0755);
        put_on_path(wrappers, directory);
        replace_in_compiler_variables(driver->path, wrapper);
    }
}

/* Returns the directory, with a specs file in it for each installed target. ccache sees no flag, so
   it is told to hash those. */
static const char *make_setup(const struct compilers *compilers,
                              const struct instrumentation *instrumentation)
{
    const char *texts[COUNT_OF(targets)] = {0};
    const char *identity = "";

    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (access(installed_specs_path(targets[i], false), R_OK) == 0)
            identity = joined(identity, texts[i] = build_specs(instrumentation, targets[i]));
    for (size_t i = 0; i < compilers->count; i++) {
        const struct gcc *gcc = compilers->drivers[i].gcc;
        if (is_first_of_its_gcc(compilers, i))
            identity = joined(identity, has_plugin(gcc) ? whole_specs(gcc, gcc->home) : gcc->home);
    }
    const char *setup = state_path("build", identity);

    const char *configured =
        command_output((const char *[]){"ccache", "--get-config", "extra_files_to_hash", NULL});
    if (configured && configured[0])
        set_variable("CCACHE_EXTRAFILES", configured);
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (texts[i]) {
            const char *path = format_string("%s/%s", setup, setup_specs_name(targets[i]));
            write_state_file(path, texts[i], 0644);
            put_first("CCACHE_EXTRAFILES", path);
        }
    return setup;
}

void enter_build_environment(const struct instrumentation *instrumentation)
{
    leave_outer_setup();
    struct compilers compilers = find_compilers();
    const char *setup = make_setup(&compilers, instrumentation);

    set_variable(SETUP_VARIABLE, setup);
    put_first("LIBRARY_PATH", format_string("%s/" SPECS_FOLDER, setup));
    put_first("COMPILER_PATH", format_string("%s/passes", setup));
    for (size_t i = 0; i < compilers.count; i++) {
        const struct gcc *gcc = compilers.drivers[i].gcc;
        if (is_first_of_its_gcc(&compilers, i) &&
            !reach_by_environment(setup, gcc, instrumentation))
            wrap_drivers(&compilers, gcc);
    }
}
