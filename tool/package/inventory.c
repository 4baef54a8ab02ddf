#include "inventory.h"

#include "contents.h"
#include "files.h"
#include "step.h"
#include "tool/distro/stanza.h"
#include "tool/symbols/binary.h"
#include "tool/util/compare.h"
#include "tool/util/memory.h"

#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION_INDEX_MASK = 0x7fff };

struct inventory empty_inventory(void)
{
    static struct zone zone;
    return (struct inventory){.facts = LIST(&zone, struct fact)};
}

static const char *copy_of(const char *text)
{
    return text ? checked(strdup(text)) : "";
}

static void add_fact(struct inventory *inventory, struct fact fact)
{
    fact.place = fact.place ? fact.place : "";
    fact.name = copy_of(fact.name);
    fact.version = copy_of(fact.version);
    fact.detail = copy_of(fact.detail);
    add_record(&inventory->facts, &fact);
}

/* Each rebuild gives these other names: debug files by build ID, and its own changelog entry. */
static bool is_named_by_build(const char *path)
{
    return has_prefix(path, "/usr/lib/debug/.build-id/") ||
           (fnmatch("/usr/share/doc/*/changelog.*.gz", path, FNM_PATHNAME) == 0 &&
            !has_suffix(path, "/changelog.Debian.gz"));
}

/* A line is "MODE OWNER SIZE DATE TIME ./PATH", and then " -> TARGET" or " link to PATH". A hard
   link counts as a file, since either name may come first. */
static void add_listed_file(struct inventory *inventory, const char *package, char *line)
{
    char *path = strstr(line, " ./");
    if (!path)
        return;
    path += strlen(" .");
    char *target = line[0] == 'l'   ? strstr(path, " -> ")
                   : line[0] == 'h' ? strstr(path, " link to ./")
                                    : NULL;
    size_t mode_length = strcspn(line, " ");
    const char *detail = format_string("%c%.*s%s", line[0] == 'h' ? '-' : line[0],
                                       (int)(mode_length + strcspn(line + mode_length + 1, " ")),
                                       line + 1, target && line[0] == 'l' ? target : "");

    if (target)
        *target = '\0';
    if (has_suffix(path, "/"))
        path[strlen(path) - 1] = '\0';
    if (path[0] && !is_named_by_build(path))
        add_fact(inventory, (struct fact){package, FACT_FILE, .name = path, .detail = detail});
}

struct versions {
    const char *binary, *source;
};

/* The packages of one build name each other by their own version, which each rebuild changes. */
static void to_source_version(struct relation *relation, void *context)
{
    const struct versions *versions = context;

    if (has_prefix(relation->version, versions->binary))
        relation->version =
            format_string("%s%s", versions->source, relation->version + strlen(versions->binary));
}

static void drop_version(struct relation *relation, void *context)
{
    (void)context;
    relation->comparison = relation->version = "";
}

static void add_relations(const struct rebuild *job, struct inventory *inventory,
                          const char *package, const char *control)
{
    struct versions versions = {stanza_field(control, "Version"), job->debian.version};

    for (const char *const *field = relation_fields; *field; field++) {
        struct table groups = split_text(
            changed_relations(stanza_field(control, *field), to_source_version, &versions), ",");
        EACH (const char *, group, &groups)
            add_fact(inventory, (struct fact){package, FACT_RELATION, *field,
                                              changed_relations(*group, drop_version, NULL),
                                              .detail = *group});
    }
}

/* Returns "" for a symbol without a version. Returns NULL if the version is another file's, as for
   a variable that a program has copied from a library. */
static const char *defined_version(Elf *elf, int symbol)
{
    GElf_Shdr header = {0};
    GElf_Versym index = 0;
    GElf_Verdef definition;
    GElf_Verdaux name;

    if (!gelf_getversym(elf_getdata(section_of_type(elf, SHT_GNU_versym, &header), NULL), symbol,
                        &index) ||
        (index & VERSION_INDEX_MASK) <= VER_NDX_GLOBAL)
        return "";
    Elf_Data *data = elf_getdata(section_of_type(elf, SHT_GNU_verdef, &header), NULL);
    for (size_t at = 0; at < INT32_MAX && gelf_getverdef(data, (int)at, &definition);
         at += definition.vd_next) {
        if (definition.vd_ndx == (index & VERSION_INDEX_MASK) &&
            gelf_getverdaux(data, (int)(at + definition.vd_aux), &name))
            return elf_strptr(elf, header.sh_link, name.vda_name);
        if (!definition.vd_next)
            break;
    }
    return NULL;
}

/* Whether these are exported depends on the linker's release. */
static bool is_linker_symbol(const char *name)
{
    return is_one_of(name, WORDS("_init", "_fini", "_edata", "_end", "__bss_start", "__bss_start__",
                                 "__bss_end__", "_bss_end__", "__end__"));
}

static void add_symbols(struct inventory *inventory, struct fact fact, Elf *elf, GElf_Word type)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(section_of_type(elf, type, &header), NULL);
    GElf_Sym symbol;

    fact.kind = FACT_SYMBOL;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        unsigned visibility = GELF_ST_VISIBILITY(symbol.st_other);
        if (symbol.st_shndx == SHN_UNDEF || GELF_ST_BIND(symbol.st_info) == STB_LOCAL ||
            visibility == STV_HIDDEN || visibility == STV_INTERNAL)
            continue;
        fact.name = elf_strptr(elf, header.sh_link, symbol.st_name);
        fact.version = type == SHT_DYNSYM ? defined_version(elf, i) : "";
        fact.is_weak = GELF_ST_BIND(symbol.st_info) != STB_GLOBAL;
        if (fact.name && fact.version && !is_linker_symbol(fact.name))
            add_fact(inventory, fact);
    }
}

static void add_needed_libraries(struct inventory *inventory, struct fact fact, Elf *elf)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(section_of_type(elf, SHT_DYNAMIC, &header), NULL);
    GElf_Dyn entry;

    fact.kind = FACT_NEEDED;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_NEEDED &&
            (fact.name = elf_strptr(elf, header.sh_link, entry.d_un.d_val)))
            add_fact(inventory, fact);
}

/* Returns what file_fault does, if there is an outcome. `inventory` may be NULL too. */
static const char *read_file(int fd, struct fact fact, struct inventory *inventory,
                             struct outcome *outcome)
{
    Elf *file = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool is_archive = elf_kind(file) == ELF_K_AR;
    struct contents contents = {0};
    Elf *elf = NULL;

    /* For a file that is no archive, elf_begin gives the file itself and elf_next ends the loop. */
    for (Elf_Cmd command = ELF_C_READ_MMAP; file && (elf = elf_begin(fd, command, file));
         command = elf_next(elf), elf_end(elf)) {
        if (elf_kind(elf) != ELF_K_ELF)
            continue;
        read_object(elf, is_archive, &contents);
        if (inventory) {
            inventory->has_code = true;
            add_symbols(inventory, fact, elf, is_archive ? SHT_SYMTAB : SHT_DYNSYM);
        }
        if (inventory && !is_archive)
            add_needed_libraries(inventory, fact, elf);
    }
    const char *fault = outcome ? file_fault(file, &contents, outcome) : NULL;
    elf_end(file);
    return fault;
}

/* Returns the package's name, or NULL on failure. */
static const char *add_package(struct rebuild *job, struct inventory *inventory,
                               const char *package)
{
    const char *control = OUTPUT_OF(job, WORDS("dpkg-deb", "--field", package));
    char *listing = control ? OUTPUT_OF(job, WORDS("dpkg-deb", "--contents", package)) : NULL;

    if (!listing)
        return NULL;
    const char *name = stanza_field(control, "Package");
    add_fact(inventory, (struct fact){name, FACT_PACKAGE, .name = name});
    add_relations(job, inventory, name, control);
    for (char *line; (line = strsep(&listing, "\n"));)
        add_listed_file(inventory, name, line);
    return name;
}

bool inventory_add(struct rebuild *job, struct inventory *inventory, const char *package,
                   const char *folder, struct outcome *outcome)
{
    bool has_facts = has_suffix(package, ".deb") && !strstr(base_name(package), "-dbgsym_");
    const char *name = has_facts ? add_package(job, inventory, package) : "";
    struct table files = files_under(folder, false);

    if (!name)
        return false;
    elf_version(EV_CURRENT);
    EACH (const char *, path, &files) {
        int fd = open(format_string("%s%s", folder, *path), O_RDONLY | O_CLOEXEC);
        const char *fault =
            fd < 0 ? "could not be read"
                   : read_file(fd, (struct fact){.package = name, .place = *path},
                               has_facts && !is_named_by_build(*path) ? inventory : NULL, outcome);
        if (outcome && fault)
            add_formatted(&outcome->remarks, "%s in %s %s", *path, base_name(package), fault);
        close_file(fd);
    }
    return true;
}

static int by_identity(const void *first, const void *second)
{
    const struct fact *a = first;
    const struct fact *b = second;
    return FIRST_ORDER(compare_ascending(a->kind, b->kind), strcmp(a->package, b->package),
                       strcmp(a->place, b->place), strcmp(a->name, b->name),
                       strcmp(a->version, b->version));
}

static int by_identity_and_detail(const void *a, const void *b)
{
    return FIRST_ORDER(by_identity(a, b),
                       strcmp(((const struct fact *)a)->detail, ((const struct fact *)b)->detail));
}

/* A fact may come twice, as a relation with a lower and an upper bound does. The two are joined. */
void inventory_close(struct inventory *inventory)
{
    struct fact *facts = inventory->facts.records;
    uint32_t kept = 0;

    sort_records(&inventory->facts, by_identity_and_detail);
    for (uint32_t i = 0; i < inventory->facts.count; i++) {
        struct fact *last = kept ? &facts[kept - 1] : NULL;
        if (!last || by_identity(last, &facts[i]) != 0)
            facts[kept++] = facts[i];
        else if (strcmp(last->detail, facts[i].detail) != 0)
            last->detail = format_string("%s, %s", last->detail, facts[i].detail);
    }
    inventory->facts.count = kept;
}

const struct fact *inventory_find(const struct inventory *inventory, const struct fact *wanted)
{
    return inventory->facts.count ? bsearch(wanted, inventory->facts.records,
                                            inventory->facts.count, sizeof *wanted, by_identity)
                                  : NULL;
}
