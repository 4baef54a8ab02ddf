#include "survey.h"

#include "lease.h"
#include "lib/base/hash.h"
#include "lib/describe/decode.h"
#include "lib/describe/describe.h"
#include "lib/describe/door.h"
#include "lib/store/directory.h"
#include "tool/observe/subjects.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>

enum { HEADERS_SIZE = 4096, MOST_NOTE_BYTES = 4096 };

/* One for all processes that map it. */
struct known_file {
    uint64_t device, inode, changed_ns;
    bool is_offered, was_tried;
    const struct description *description;
    const char *fault;
};

struct stored {
    struct module_id id;
    const struct description *description;
};

static struct zone storage;

struct surveyor {
    struct survey *survey;
    const struct remote *remote;
    pid_t tid;
    bool has_foreign_door;
};

/* `path` is set to one by which it can be opened. NULL if there is none. */
static struct known_file *file_of(const struct surveyor *surveyor, const struct mapped_range *range,
                                  char **path)
{
    LASTING_TABLE(files, struct known_file, is_offered);
    struct stat status;

    *path = locate_mapped_file(surveyor->tid, range, &status);
    if (!*path || !S_ISREG(status.st_mode))
        return NULL;
    uint64_t changed_ns =
        (uint64_t)status.st_ctim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_ctim.tv_nsec;
    return record_for(&files, (uint64_t[]){status.st_dev, status.st_ino, changed_ns});
}

static bool offer_file(const struct mapped_range *range, void *surveyor)
{
    char *path = NULL;
    struct known_file *file =
        range->inode && range->is_executable ? file_of(surveyor, range, &path) : NULL;
    int fd = file && !file->is_offered && strcmp(path, range->path) != 0
                 ? open_at(AT_FDCWD, path, O_RDONLY)
                 : -1;

    if (fd >= 0) {
        binary_offer(base_name(range->path), fd);
        file->is_offered = true;
    }
    free(path);
    return false;
}

struct describing {
    struct known_file *file;
    const char *path;
};

static void describe_file(void *data)
{
    const struct describing *job = data;
    struct description *description = allocate_in(&storage, 1, sizeof *description);
    struct elf_file source;
    struct failure failure;
    struct bytes bytes;

    int error = elf_open(&source, job->path);
    if (error) {
        job->file->fault = error_text(error);
        return;
    }
    struct module_id id = image_identity(&source.image, HASH_OF_READ_ONLY);
    if (describe_module(&source, &id, &storage, &bytes, &failure) &&
        description_parse(&storage, description, bytes, &failure))
        job->file->description = description;
    else
        job->file->fault = copy_in(&storage, failure.message);
    elf_close(&source);
}

/* With a stacked file system the path alone may have been gone by, and lead to another build. */
static bool fits(const struct description *description, const struct module_image *loaded)
{
    struct module_id id = {0};
    uint64_t start = 0, end = 0;

    image_span(loaded, PF_X, &start, &end);
    return start == description->info->text_start && end == description->info->text_end &&
           (!image_build_id(loaded, &id) || memcmp(&id, &description->info->id, sizeof id) == 0);
}

static const struct description *describe(struct surveyor *surveyor,
                                          const struct mapped_range *range,
                                          const struct module_image *loaded)
{
    char *path = NULL;
    struct known_file *file = file_of(surveyor, range, &path);

    if (file && !file->was_tried) {
        file->was_tried = true;
        if (!survives_faults(describe_file, &(struct describing){file, path}))
            file->fault = "it is damaged";
    }
    free(path);
    if (file && file->description && fits(file->description, loaded))
        return file->description;
    path = format_string("%.*s", (int)length_without_deleted(range->path), range->path);
    fail(&surveyor->survey->obstacle, "%s: %s", path,
         file && file->fault ? file->fault
                             : "the file has been replaced, and only root can still read it");
    free(path);
    return NULL;
}

/* Reads the program headers and the notes, into an image that has one segment for each. */
static bool read_image(const struct remote *remote, uint64_t start, struct module_image *image,
                       struct zone *zone)
{
    unsigned char *bytes = allocate_in(zone, HEADERS_SIZE + MOST_NOTE_BYTES, 1);
    const Elf64_Ehdr *header = (const void *)bytes;

    if (!remote_read(remote, start, bytes, HEADERS_SIZE) || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
        header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != NATIVE_MACHINE ||
        header->e_phoff % sizeof(uint64_t) != 0 || header->e_phoff > HEADERS_SIZE ||
        header->e_phnum > (HEADERS_SIZE - header->e_phoff) / sizeof(Elf64_Phdr))
        return false;
    const Elf64_Phdr *own = (const void *)(bytes + header->e_phoff);
    Elf64_Phdr *headers = allocate_in(zone, 2 * (size_t)header->e_phnum, sizeof *headers);
    *image = (struct module_image){own, header->e_phnum, bytes, HEADERS_SIZE, 0};
    const Elf64_Phdr *first = image_header(image, PT_LOAD);
    if (!first)
        return false;
    image->bias = start - (first->p_vaddr - first->p_offset);

    size_t count = 0;
    for (const Elf64_Phdr *at = own; at < own + header->e_phnum; at++) {
        if (at->p_type != PT_NOTE ||
            at->p_filesz > HEADERS_SIZE + MOST_NOTE_BYTES - image->file_size ||
            !remote_read(remote, image->bias + at->p_vaddr, bytes + image->file_size, at->p_filesz))
            continue;
        headers[count++] = (Elf64_Phdr){PT_LOAD,     PF_R,         image->file_size, at->p_vaddr,
                                        at->p_vaddr, at->p_filesz, at->p_filesz,     1};
        image->file_size = round_up(image->file_size + at->p_filesz, sizeof(uint64_t));
    }
    memcpy(headers + count, own, header->e_phnum * sizeof *own);
    image->headers = headers;
    image->header_count += count;
    return true;
}

static uint64_t fingerprint_of(const struct module_image *image)
{
    const Elf64_Ehdr *header = (const void *)image->file;
    uint64_t hash =
        hash_bytes(0, image->file + header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr));

    return hash_bytes(hash, image->file + HEADERS_SIZE, image->file_size - HEADERS_SIZE);
}

bool is_as_surveyed(const struct remote *remote, const struct dormant_module *module)
{
    struct zone scratch = {0};
    struct module_image image;
    bool is_same = read_image(remote, module->start, &image, &scratch) &&
                   fingerprint_of(&image) == module->fingerprint;

    zone_release(&scratch);
    return is_same;
}

/* A file that is only mapped as data has a door that does not know its own address. */
static void look_for_door(struct surveyor *surveyor, const struct mapped_range *range)
{
    struct zone scratch = {0};
    struct module_image image = {0};
    bool is_module = read_image(surveyor->remote, range->start, &image, &scratch);
    struct door_place place = is_module ? door_place_of(&image) : (struct door_place){0};
    struct dormant_module module = {image.bias + place.door, image.bias + place.code, image.bias,
                                    .start = range->start};

    for (uint32_t type = ARCTALLY_NOTE_DORMANT + 1; is_module && type < ARCTALLY_NOTE_DOOR; type++)
        surveyor->has_foreign_door |=
            image_note(&image, ARCTALLY_NOTE_OWNER, type, NULL, &(size_t){0}) != NULL;
    bool is_new = place.door;
    EACH (const struct dormant_module, other, &surveyor->survey->modules)
        is_new &= other->door != module.door;
    struct arctally_door door = {0};
    bool is_live = is_new && read_door(surveyor->remote, module.door, &door);
    if (!surveyor->survey->board)
        end_inherited_hold(surveyor->remote, door.board);
    if (is_live) {
        surveyor->survey->board = door.board ? door.board : surveyor->survey->board;
        module.fingerprint = fingerprint_of(&image);
        module.description = describe(surveyor, range, &image);
        add_record(&surveyor->survey->modules, &module);
    }
    zone_release(&scratch);
}

static bool look_at_range(const struct mapped_range *range, void *data)
{
    struct surveyor *surveyor = data;
    struct survey *survey = surveyor->survey;
    uint64_t arena = arena_id_of(base_name(range->path));
    struct stat status;

    /* Only one that the process itself can write to is its own. */
    if (arena && !survey->arena && range->is_shared && range->is_writable) {
        survey->arena = arena;
        survey->arena_folder = locate_mapped_file(surveyor->tid, range, &status);
        if (survey->arena_folder)
            survey->arena_folder[base_name(survey->arena_folder) - survey->arena_folder] = '\0';
    }
    if (range->inode && !range->offset && !range->is_shared)
        look_for_door(surveyor, range);
    return false;
}

void survey_process(struct survey *survey, const struct remote *remote, struct zone *zone)
{
    struct surveyor surveyor = {survey, remote, live_thread(remote->pid), false};
    char *number = format_in(zone, "%d", surveyor.tid);

    *survey = (struct survey){.modules = LIST(zone, struct dormant_module)};
    maps_visit(number, look_at_range, &surveyor);
    if (survey->modules.count)
        maps_visit(number, offer_file, &surveyor);
    EACH (const struct dormant_module, module, &survey->modules)
        if (module->description)
            survey->obstacle.message[0] = '\0';
    if (!survey->modules.count)
        fail(&survey->obstacle, "%s",
             surveyor.has_foreign_door
                 ? "it was built with another release of arctally; rebuild it"
                 : "it has no dormant code; build it with 'arctally build --dormant'");
}

bool store_description(const struct description *description, int directory, bool is_trusted)
{
    LASTING_TABLE(stored, struct stored, description);
    struct stored *first = record_for(&stored, &description->info->id);
    const struct description *other = first->description;

    if (other == description ||
        (other && other->file.size == description->file.size &&
         memcmp(other->file.data, description->file.data, other->file.size) == 0))
        return true;
    if (other && !is_trusted)
        return false;
    first->description = description;
    (other ? description_write : description_store)(description, directory);
    return true;
}
