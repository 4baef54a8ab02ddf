#include "contents.h"

#include "lib/layout/abi.h"
#include "tool/util/memory.h"
#include "tool/util/state_files.h"

#include <gelf.h>
#include <string.h>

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
    /* `arctally build` puts the state folder on the compiler's search paths. */
    const char *marks[] = {state_directory(),       "/arctally.so",    "-fplugin=arctally",
                           "-fplugin-arg-arctally", "/arctally.specs", "/arctally-dormant.specs"};

    for (size_t i = 0; bytes && i < COUNT_OF(marks); i++)
        if (memmem(bytes, size, marks[i], strlen(marks[i])))
            return !memchr(bytes, '\0', size);
    return false;
}

void read_object(Elf *elf, bool is_member, struct contents *contents)
{
    GElf_Ehdr header;

    if (is_member ||
        (gelf_getehdr(elf, &header) && (header.e_type == ET_EXEC || header.e_type == ET_DYN)))
        read_sections(elf, contents);
}

const char *file_fault(Elf *file, const struct contents *contents, struct outcome *outcome)
{
    size_t size = 0;
    const char *bytes = elf_kind(file) == ELF_K_NONE ? elf_rawfile(file, &size) : NULL;

    outcome->binaries += contents->has_code;
    outcome->instrumented += contents->has_code && contents->has_records;
    if (contents->has_code)
        return binary_fault(contents);
    return has_flags(bytes, size) ? "passes arctally's flags on to other builds" : NULL;
}
