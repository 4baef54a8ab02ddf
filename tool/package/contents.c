#include "contents.h"

#include "files.h"
#include "lib/layout/abi.h"
#include "tool/util/memory.h"
#include "tool/util/state_files.h"

#include <fts.h>
#include <gelf.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct contents {
    bool has_code, has_records, has_origins, is_dormant;
};

static bool has_dormant_note(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Nhdr note;
    size_t name = 0;
    size_t value = 0;

    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));)
        if (note.n_type == ARCTALLY_NOTE_DORMANT && note.n_namesz == sizeof ARCTALLY_NOTE_OWNER &&
            memcmp((char *)data->d_buf + name, ARCTALLY_NOTE_OWNER, note.n_namesz) == 0)
            return true;
    return false;
}

/* Sections with no contents are skipped, so that a separate debug file does not count as code. */
static void read_sections(Elf *elf, struct contents *contents)
{
    size_t names = 0;
    GElf_Shdr header;

    elf_getshdrstrndx(elf, &names);
    contents->has_code |= !elf_nextscn(elf, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        contents->has_code |= (header.sh_flags & SHF_EXECINSTR) != 0;
        contents->has_records |= strcmp(name, ARCTALLY_RECORDS_SECTION) == 0;
        contents->has_origins |= strcmp(name, ARCTALLY_ORIGINS_SECTION) == 0;
        contents->is_dormant |= header.sh_type == SHT_NOTE && has_dormant_note(section);
    }
}

static void read_members(int fd, Elf *archive, struct contents *contents)
{
    Elf_Cmd command = ELF_C_READ_MMAP;

    for (Elf *member; (member = elf_begin(fd, command, archive));) {
        if (elf_kind(member) == ELF_K_ELF)
            read_sections(member, contents);
        command = elf_next(member);
        elf_end(member);
    }
}

static const char *binary_fault(const struct contents *contents)
{
    if (!contents->has_records)
        return contents->has_origins ? "cannot be profiled: its section " ARCTALLY_RECORDS_SECTION
                                       " was stripped"
                                     : "is not instrumented";
    return contents->is_dormant ? NULL : "is instrumented, but not dormant";
}

static bool has_flags(const char *bytes, size_t size)
{
    static const char *marks[] = {NULL,
                                  "/arctally.so",
                                  "-fplugin=arctally",
                                  "-fplugin-arg-arctally",
                                  "/arctally.specs",
                                  "/arctally-dormant.specs"};

    /* The first mark is the state folder, which `arctally build` puts on the compiler's search
     * paths. */
    if (!marks[0])
        marks[0] = dirname(state_path("build", ""));

    for (size_t i = 0; bytes && i < COUNT_OF(marks); i++)
        if (memmem(bytes, size, marks[i], strlen(marks[i])))
            return !memchr(bytes, '\0', size);
    return false;
}

static const char *file_fault(int fd, struct outcome *outcome)
{
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    struct contents contents = {0};
    const char *fault = NULL;
    GElf_Ehdr header;
    size_t size = 0;

    if (elf_kind(elf) == ELF_K_AR) {
        read_members(fd, elf, &contents);
    } else if (elf_kind(elf) == ELF_K_ELF) {
        if (gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN))
            read_sections(elf, &contents);
    } else {
        const char *bytes = elf_rawfile(elf, &size);
        fault = has_flags(bytes, size) ? "passes arctally's flags on to other builds" : NULL;
    }
    elf_end(elf);
    if (contents.has_code) {
        fault = binary_fault(&contents);
        outcome->binaries++;
        outcome->instrumented += contents.has_records;
    }
    return fault;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool check_contents(struct rebuild *job, const char *package, const char *folder)
{
    FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    if (!tree)
        return fail_at(job, folder);

    elf_version(EV_CURRENT);
    for (const FTSENT *entry; (entry = fts_read(tree));) {
        if (entry->fts_info != FTS_F && entry->fts_info != FTS_DNR)
            continue;
        int fd = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
        const char *fault = fd < 0 ? "could not be read" : file_fault(fd, &job->outcome);
        if (fault)
            add_formatted(&job->outcome.remarks, "%s in %s %s", entry->fts_path + strlen(folder),
                          package, fault);
        if (fd >= 0)
            close(fd);
    }
    fts_close(tree);
    return true;
}
