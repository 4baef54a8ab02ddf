#include "run.h"
#include "tool/distro/debian_packages.h"
#include "tool/distro/stanza.h"
#include "tool/package/apt.h"
#include "tool/package/archive.h"
#include "tool/package/source.h"
#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/words.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

static bool is_path(const char *entry)
{
    return strchr(entry, '/') || has_suffix(entry, ".dsc") || has_suffix(entry, ".rpm");
}

/* Only the first column counts, so that the output of dpkg-query -W and of dpkg --get-selections
   will do. A package's architecture is dropped. */
static bool read_list_line(const char *line, const char *where, struct table *entries,
                           struct failure *failure)
{
    struct table words = split_text(text_before(line, "#\t"), " ,");

    EACH (const char *, word, &words) {
        const char *entry =
            is_path(*word) || strchr(*word, '=') ? *word : read_relation(*word).name;
        if (!is_path(entry) && !is_package_name(entry))
            return fail(failure, "%s: '%s' is neither a package's name nor a path", where, *word);
        if (!has_word(entries, entry))
            add_word(entries, entry);
    }
    return true;
}

bool read_package_list(const char *path, struct table *entries, struct failure *failure)
{
    bool is_standard_input = strcmp(path, "-") == 0, is_sound = true;
    FILE *in = is_standard_input ? stdin : fopen(path, "re");
    const char *name = is_standard_input ? "standard input" : path;
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = 0;

    for (size_t number = 1; in && is_sound && (length = getline(&line, &capacity, in)) > 0;
         number++) {
        const char *start =
            line + (has_prefix(line, byte_order_mark) ? strlen(byte_order_mark) : 0);
        is_sound = strlen(line) == (size_t)length
                       ? read_list_line(start + strspn(start, " \t"),
                                        format_string("%s:%zu", name, number), entries, failure)
                       : fail(failure, "%s: it is not a text file in UTF-8", name);
    }
    if (!in || ferror(in))
        is_sound = fail(failure, "%s: %s", name, strerror(errno));
    free(line);
    if (in && !is_standard_input)
        fclose(in);
    return is_sound;
}

/* Returns the program that a script's first line names, or NULL for any other file. */
static const char *interpreter_of(const char *path)
{
    const char *text = file_text(path);
    if (!text || !has_prefix(text, "#!"))
        return NULL;
    struct table words = split_text(text_before(text + 2, "\n"), " \t");
    const char *const *word = all_words(&words);

    if (!*word || strcmp(base_name(*word), "env") != 0)
        return *word;
    for (word++; *word && (**word == '-' || strchr(*word, '='));)
        word++;
    return *word && !strchr(*word, '/') ? program_on_path(*word) : *word;
}

static void add_source_of(const char *path, struct table *sources)
{
    const char *source = source_package_of(path);

    if (!source)
        print_message("%s belongs to no Debian package; 'arctally build' instruments your own code",
                      path);
    else if (!has_word(sources, source))
        add_word(sources, source);
}

/* A line from ldd is "NAME => PATH (ADDRESS)", "PATH (ADDRESS)" or "NAME => not found". */
static void add_libraries(const char *program, struct table *sources)
{
    struct table lines = split_text(command_output(WORDS("ldd", "--", program)), "\n");

    EACH (const char *, line, &lines) {
        const char *arrow = strstr(*line, " => ");
        const char *path = arrow ? arrow + strlen(" => ") : *line;
        const char *end = strrchr(path, '(');
        if (end && end > path && strchr(path, '/'))
            add_source_of(format_string("%.*s", (int)(end - path - 1), path), sources);
        else if (arrow)
            print_message("%s: %s", program, *line);
    }
}

bool find_program_sources(const char *program, struct table *sources, struct failure *failure)
{
    const char *path = strchr(program, '/') ? program : program_on_path(program);
    struct stat status;

    if (!path)
        return fail(failure, "%s: no such program on PATH", program);
    if (stat(path, &status) != 0)
        return fail(failure, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return fail(failure, "%s: it is not a program", path);
    const char *interpreter = interpreter_of(path);
    add_source_of(path, sources);
    if (interpreter)
        add_source_of(interpreter, sources);
    add_libraries(interpreter ? interpreter : path, sources);
    return true;
}

void select_sources(struct run *run, const struct table *sources)
{
    struct table plain = word_list();

    EACH (const char *, source, sources)
        if (!must_stay_plain(*source))
            run_add(run, *source, true);
        else if (!has_word(&plain, *source))
            add_word(&plain, *source);
    if (plain.count)
        print_message("these stay plain: %s", join_words(&plain, ", "));
}

/* A name that no binary package has is taken for a source's. Returns NULL for a package that has no
   code, unless its source has the same name. */
static const char *source_to_select(const struct table *stanzas, const char *name)
{
    EACH (const char *, stanza, stanzas) {
        if (strcmp(stanza_field(*stanza, "Package"), name) != 0)
            continue;
        const char *source = source_name_in(*stanza);
        bool has_code = strcmp(stanza_field(*stanza, "Architecture"), "all") != 0;
        return has_code || strcmp(source, name) == 0 ? source : NULL;
    }
    return name;
}

void select_listed(struct run *run, const struct table *entries)
{
    struct table names = word_list();
    struct table sources = word_list();

    EACH (const char *, entry, entries)
        if (is_path(*entry) || strchr(*entry, '='))
            run_add(run, *entry, false);
        else
            add_word(&names, *entry);
    if (names.count == 0)
        return;
    apt_prepare(&run->shared);
    /* apt would take a name that it does not know for a regular expression. */
    struct table query = word_list();
    EACH (const char *, name, &names)
        add_formatted(&query, "?exact-name(%s)", *name);
    struct table stanzas = split_stanzas(archive_query(&run->shared, "show", all_words(&query)));
    EACH (const char *, name, &names) {
        const char *source = source_to_select(&stanzas, *name);
        if (source)
            add_word(&sources, source);
    }
    select_sources(run, &sources);
}
