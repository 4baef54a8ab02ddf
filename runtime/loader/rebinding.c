#include "rebinding.h"

#include "dynamic.h"
#include "lib/base/guest.h"
#include "lib/base/span.h"
#include "runtime/arch/arch.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* The loader reads this in place of a library's own symbols. */
struct symbol_copy {
    struct symbol_copy *next;
    const struct link_map *library;
    Elf64_Dyn entry;
    Elf64_Sym symbols[];
};

static struct symbol_copy *copies;
static struct rebinding_set *sets;
static struct span replacements = {UINT64_MAX, 0};

struct job {
    const struct link_map *library;
    const struct rebinding_set *set;
    uint64_t lowest, highest; /* of the originals */
    uint64_t sieve[8];        /* a bit for each of them, by sieve_bit */
    uint64_t page_size;
    uint64_t open_page; /* one that can be written, or 0 */
    bool was_read_only; /* and so has to be again */
    bool keeps_addresses;
};

void add_rebinding_set(struct rebinding_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (!set->list[i].replacement)
            continue;
        replacements.start = min_of(replacements.start, set->list[i].replacement);
        replacements.end = max_of(replacements.end, set->list[i].replacement + 1);
    }
    set->next = sets;
    STORE(sets, set);
}

size_t first_set_size(void)
{
    const struct rebinding_set *set = LOAD(sets);

    while (set && set->next)
        set = set->next;
    return set ? set->count : 0;
}

static const struct rebinding *search_sets(uint64_t address, bool takes_forwarded)
{
    if (address < replacements.start || address >= replacements.end)
        return NULL;
    for (const struct rebinding_set *set = LOAD(sets); set; set = set->next)
        for (size_t i = 0; i < set->count && (takes_forwarded || !LOAD(set->is_forwarded)); i++)
            if (set->list[i].replacement == address && set->list[i].original)
                return &set->list[i];
    return NULL;
}

const struct rebinding *rebinding_to(uint64_t address)
{
    return search_sets(address, true);
}

bool is_unforwarded(uint64_t address)
{
    return search_sets(address, false) != NULL;
}

uint64_t before_rebinding(uint64_t address)
{
    const struct rebinding *rebinding = rebinding_to(address);
    return rebinding ? rebinding->original : address;
}

static unsigned sieve_bit(uint64_t address)
{
    return address / 16 % 512;
}

/* 0 unless `address` is one of the originals. */
static inline uint64_t replacement_of(const struct job *job, uint64_t address)
{
    if (address < job->lowest || address > job->highest ||
        !(job->sieve[sieve_bit(address) / 64] >> sieve_bit(address) % 64 & 1))
        return 0;
    for (size_t i = 0; i < job->set->count; i++)
        if (job->set->list[i].original == address)
            return job->set->list[i].replacement;
    return 0;
}

static void close_page(struct job *job)
{
    if (job->open_page && job->was_read_only)
        SYSCALL(mprotect, job->open_page, job->page_size, PROT_READ);
    job->open_page = 0;
}

/* The page's protection is asked of the kernel, since the program may have changed it. */
static void change_word(struct job *job, uint64_t *word, uint64_t expected, uint64_t value)
{
    uint64_t page = (uintptr_t)word / job->page_size * job->page_size;

    if (page != job->open_page) {
        close_page(job);
        job->was_read_only = !is_writable((uintptr_t)word);
        if (job->was_read_only && (!may_call(SYS_futex) || SYSCALL(mprotect, page, job->page_size,
                                                                   PROT_READ | PROT_WRITE) != 0))
            return;
        job->open_page = page;
    }
    COMPARE_AND_SWAP(*word, expected, value);
}

static inline void rebind_words(struct job *job, uint64_t start, uint64_t end)
{
    for (uint64_t at = round_up(start, sizeof at); at + sizeof at <= end; at += sizeof at) {
        uint64_t value = __atomic_load_n((uint64_t *)at, __ATOMIC_RELAXED);
        uint64_t replacement = replacement_of(job, value);
        if (replacement)
            change_word(job, (uint64_t *)at, value, replacement);
    }
}

/* The loader finds an object's symbols through a private word of its link map, which points at the
   DT_SYMTAB entry. NULL once that word has been led elsewhere. */
static uint64_t *symbols_word(const struct link_map *library, const struct dynamic *dynamic)
{
    enum { FURTHEST_WORD = 32 };
    uint64_t *words = (uint64_t *)(library + 1);
    const Elf64_Dyn *entry = dynamic_entry(dynamic, DT_SYMTAB);

    for (size_t i = 0; i < FURTHEST_WORD; i++)
        if (words[i] == (uintptr_t)entry)
            return &words[i];
    return NULL;
}

bool is_rebound(const struct link_map *library)
{
    struct dynamic dynamic = read_dynamic_entries(library->l_ld, library->l_addr);
    return !symbols_word(library, &dynamic);
}

static struct symbol_copy *copy_symbols(struct job *job, const struct dynamic *dynamic)
{
    struct symbol_copy *copy = copies;
    uint64_t *word = symbols_word(job->library, dynamic);
    const Elf64_Dyn *entry = dynamic_entry(dynamic, DT_SYMTAB);
    size_t size = symbol_count(dynamic) * sizeof(Elf64_Sym);

    while (!word && copy && copy->library != job->library)
        copy = copy->next;
    if (!word || !(copy = map_file(-1, 0, sizeof *copy + size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE)))
        return copy;
    *copy = (struct symbol_copy){copies, job->library, *entry};
    copy->entry.d_un.d_ptr += (uintptr_t)copy->symbols - (uintptr_t)dynamic->symbols;
    memcpy(copy->symbols, dynamic->symbols, size);
    change_word(job, word, (uintptr_t)entry, (uintptr_t)&copy->entry);
    return copies = copy;
}

/* `choosers` has the library's own for each function, or 0. A symbol keeps its type, so that one
   store changes it while another thread looks it up. */
static void replace_symbols(struct job *job, const struct dynamic *dynamic,
                            const uint64_t *choosers)
{
    struct symbol_copy *copy = copy_symbols(job, dynamic);
    size_t count = copy ? symbol_count(dynamic) : 0;

    for (size_t i = 0; i < count; i++) {
        uint64_t address = dynamic->bias + dynamic->symbols[i].st_value;
        unsigned type = ELF64_ST_TYPE(dynamic->symbols[i].st_info);
        uint64_t replacement = type == STT_FUNC ? replacement_of(job, address) : 0;
        for (size_t k = 0; type == STT_GNU_IFUNC && k < job->set->count; k++)
            replacement = choosers[k] == address ? job->set->list[k].chooser : replacement;
        if (replacement)
            STORE(copy->symbols[i].st_value, replacement - dynamic->bias);
    }
}

/* Naming the loader's variable would make the runtime need the loader by its name. */
static const struct r_debug *loader_state(void)
{
    static const struct r_debug *debug, none;
    if (!debug)
        debug = (const void *)look_up_symbol("_r_debug");
    return debug ? debug : &none;
}

/* The loader's lock must be held. */
static const struct link_map *first_definer(const struct link_map *map, const char *name)
{
    struct wanted_symbol wanted = want_symbol(name, NULL);

    for (; map; map = next_loaded(map)) {
        struct dynamic dynamic = read_dynamic_entries(map->l_ld, map->l_addr);
        if (find_symbol(&dynamic, &wanted))
            break;
    }
    return map;
}

/* A module may have a scope of its own, so this binds only names that have one definition.
   A slot that is still lazy points into its own module, whose code comes before its dynamic
 * section. */
static void bind_if_lazy(struct job *job, const struct dynamic *dynamic,
                         const Elf64_Rela *relocation)
{
    uint64_t *slot = (uint64_t *)(dynamic->bias + relocation->r_offset), value = LOAD(*slot);
    const Elf64_Sym *symbol = &dynamic->symbols[ELF64_R_SYM(relocation->r_info)];

    if (symbol->st_shndx != SHN_UNDEF || value < dynamic->bias ||
        value >= (uintptr_t)dynamic->entries)
        return;
    for (const struct rebinding *one = job->set->list; one < job->set->list + job->set->count;
         one++)
        if (one->original && strcmp(one->name, dynamic->strings + symbol->st_name) == 0 &&
            first_definer(loader_state()->r_map, one->name) == job->library &&
            !first_definer(next_loaded(job->library), one->name))
            change_word(job, slot, value, one->replacement);
}

static void rebind_slots(struct job *job, const struct dynamic *dynamic, struct relocations some)
{
    /* Code would lose its right to run when its page is closed again. */
    bool relocates_code = dynamic_entry(dynamic, DT_TEXTREL) != NULL;

    for (size_t i = 0; some.list && i < some.count; i++) {
        uint64_t type = ELF64_R_TYPE(some.list[i].r_info);
        uint64_t address = dynamic->bias + some.list[i].r_offset;
        /* An executable has its own copy of each of a library's variables that it names. */
        uint64_t size = type == RELOCATION_COPY
                            ? dynamic->symbols[ELF64_R_SYM(some.list[i].r_info)].st_size
                            : sizeof address;
        if (type == RELOCATION_JUMP_SLOT || type == RELOCATION_INDIRECT ||
            type == RELOCATION_GLOBAL_DATA || type == RELOCATION_COPY ||
            (type == RELOCATION_ADDRESS && !relocates_code))
            rebind_words(job, address, address + size);
        if (type == RELOCATION_JUMP_SLOT && job->keeps_addresses)
            bind_if_lazy(job, dynamic, &some.list[i]);
    }
}

static const struct link_map *first_of(const struct link_map *map)
{
    while (map->l_prev)
        map = map->l_prev;
    return map;
}

/* each_loaded is used for its lock, which keeps every namespace from changing. */
static int rebind_namespace(struct dl_phdr_info *info, size_t size, void *data)
{
    struct job *job = data;

    (void)info, (void)size;
    for (const struct link_map *map = first_of(job->library); map; map = next_loaded(map)) {
        struct dynamic dynamic = read_dynamic_entries(map->l_ld, map->l_addr);
        rebind_slots(job, &dynamic, dynamic.stub_relocations);
        if (!job->keeps_addresses)
            rebind_slots(job, &dynamic, dynamic.data_relocations);
    }
    close_page(job);
    return 1;
}

struct interposers {
    struct job *job;
    const struct wanted_symbol *wanted;
    bool is_past_library;
};

static void rebind_memory(struct job *job, uint64_t start, uint64_t end)
{
    for (uint64_t page = start; page < end; page = round_up(page + 1, job->page_size))
        if (is_readable(page))
            rebind_words(job, page, min_of(end, round_up(page + 1, job->page_size)));
}

/* The blocks that constructors have allocated, as far as they are at the end of glibc's heap. */
static void rebind_early_blocks(struct job *job)
{
    enum { LARGEST_HEAP = 1 << 20 };
    long end = guarded_call(SYS_brk, 0, 0, 0, 0, 0, 0);
    uint64_t start = end > 0 ? (uint64_t)end / job->page_size * job->page_size : 0;

    while (start && (uint64_t)end - start < LARGEST_HEAP && is_readable(start - job->page_size))
        start -= job->page_size;
    if (start)
        rebind_memory(job, start, (uint64_t)end);
    close_page(job);
}

/* One that started before us, as a sanitizer does, keeps what dlsym told it in its own data. */
static int rebind_interposer(struct dl_phdr_info *info, size_t size, void *data)
{
    enum { LARGEST_DATA = 64 << 20, LARGEST_OTHER_DATA = 256 << 10 };
    struct interposers *interposers = data;
    struct job *job = interposers->job;
    struct module_image image = image_of_loaded(info);
    struct dynamic dynamic = read_dynamic(&image);
    bool interposes = false;
    bool may_have_saved =
        job->set->may_be_saved && !image_segment(&image, (uintptr_t)job->set - image.bias, 0);

    (void)size;
    interposers->is_past_library |= dynamic.entries == job->library->l_ld;
    for (size_t i = 0; !interposes && !interposers->is_past_library && i < job->set->count; i++)
        interposes = job->set->list[i].original && find_symbol(&dynamic, &interposers->wanted[i]);
    for (size_t i = 0; (interposes || may_have_saved) && i < image.header_count; i++) {
        const Elf64_Phdr *segment = &image.headers[i];
        uint64_t start = image.bias + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags == (PF_R | PF_W))
            rebind_memory(
                job, start,
                start + min_of(segment->p_memsz, interposes ? LARGEST_DATA : LARGEST_OTHER_DATA));
    }
    close_page(job);
    return 0;
}

static void add_original(struct job *job, struct rebinding *rebinding, uint64_t original)
{
    uint64_t shared = replacement_of(job, original);

    rebinding->original = rebinding->way_in = original;
    rebinding->replacement = shared ? shared : rebinding->replacement;
    job->lowest = min_of(job->lowest, original);
    job->highest = max_of(job->highest, original);
    job->sieve[sieve_bit(original) / 64] |= UINT64_C(1) << sieve_bit(original) % 64;
}

/* AArch64's are told the CPU's features in the way of glibc 2.30, which later ones understand. */
uint64_t call_chooser(uint64_t chooser)
{
    const uint64_t has_second_argument = UINT64_C(1) << 62;
    uint64_t features[3] = {sizeof features, getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};

    return (uint64_t)call_saving_vectors((const void *)chooser, features[1] | has_second_argument,
                                         features);
}

/* Also gives the library's own chooser of each function, or 0. */
static void find_originals(struct job *job, const struct dynamic *dynamic,
                           struct wanted_symbol *wanted, uint64_t *choosers)
{
    for (size_t i = 0; i < job->set->count; i++) {
        struct rebinding *rebinding = &job->set->list[i];
        if (!rebinding->name)
            continue;
        wanted[i] = want_symbol(rebinding->name, NULL);
        wanted[i].wants_default = true;
        const Elf64_Sym *symbol = &dynamic->symbols[find_symbol(dynamic, &wanted[i])];
        uint64_t original = dynamic->bias + symbol->st_value;
        if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC && rebinding->chooser)
            original = call_chooser(choosers[i] = original);
        else if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        add_original(job, rebinding, original);
    }
}

static struct job job_for(const struct link_map *library, struct rebinding_set *set)
{
    struct job job = {library, set, .lowest = UINT64_MAX, .page_size = getauxval(AT_PAGESZ)};

    for (size_t i = 0; i < set->count; i++)
        if (set->list[i].original)
            add_original(&job, &set->list[i], set->list[i].original);
    return job;
}

static void rebind_library(struct job job, struct rebinding_set *set)
{
    struct dynamic dynamic = read_dynamic_entries(job.library->l_ld, job.library->l_addr);
    struct wanted_symbol *wanted = take_memory(set->count * sizeof *wanted);
    uint64_t *choosers = wanted ? take_memory(set->count * sizeof *choosers) : NULL;

    if (!choosers)
        return;
    find_originals(&job, &dynamic, wanted, choosers);
    add_rebinding_set(set);
    if (!job.keeps_addresses)
        replace_symbols(&job, &dynamic, choosers);
    each_loaded(rebind_namespace, &job);
    if (job.keeps_addresses || first_of(job.library) != loader_state()->r_map)
        return;
    each_loaded(rebind_interposer, &(struct interposers){&job, wanted, false});
    if (set->may_be_saved)
        rebind_early_blocks(&job);
}

void rebind(const struct link_map *library, struct rebinding_set *set)
{
    rebind_library(job_for(library, set), set);
}

void rebind_calls(const struct link_map *library, struct rebinding_set *set)
{
    struct job job = job_for(library, set);

    job.keeps_addresses = true;
    if (job.highest)
        each_loaded(rebind_namespace, &job);
    else
        rebind_library(job, set);
}

void rebind_chosen(struct rebinding_set *set, struct relocations slots, uint64_t bias)
{
    struct job job = job_for(NULL, set);

    for (size_t i = 0; i < slots.count; i++)
        if (ELF64_R_TYPE(slots.list[i].r_info) == RELOCATION_INDIRECT)
            rebind_words(&job, bias + slots.list[i].r_offset,
                         bias + slots.list[i].r_offset + sizeof(uint64_t));
    close_page(&job);
}

struct library_search {
    const struct link_map *map;
    const char *name;
};

static int search_namespace(struct dl_phdr_info *info, size_t size, void *data)
{
    struct library_search *search = data;

    (void)info, (void)size;
    search->map = link_map_named(first_of(search->map), search->name);
    return 1;
}

const struct link_map *find_library(const struct link_map *member, const char *soname)
{
    struct library_search search = {member ? member : loader_state()->r_map, soname};

    if (search.map)
        each_loaded(search_namespace, &search);
    return search.map;
}

static int search_definers(struct dl_phdr_info *info, size_t size, void *data)
{
    struct library_search *search = data;

    (void)info, (void)size;
    search->map = first_definer(search->map, search->name);
    return 1;
}

const struct link_map *find_definer(const char *name)
{
    struct library_search search = {loader_state()->r_map, name};

    if (search.map)
        each_loaded(search_definers, &search);
    return search.map;
}
