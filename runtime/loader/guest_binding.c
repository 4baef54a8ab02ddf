#include "guest_binding.h"

#include "lib/base/guest.h"
#include "loaded.h"
#include "runtime/arch/arch.h"
#include "runtime/core/summons.h"
#include "runtime/core/thread.h"

#include <gnu/lib-names.h>

/* A static program is never a guest's host, and its linker may not define this. */
extern const Elf64_Ehdr own_header __asm__("__ehdr_start")
    __attribute__((weak, visibility("hidden")));

enum binding { UNBOUND, BEING_BOUND, BOUND, UNBINDABLE };

struct module_image guest_image(void)
{
    uint64_t start = (uintptr_t)&own_header;
    return (struct module_image){(const void *)(start + own_header.e_phoff), own_header.e_phnum,
                                 .bias = start};
}

static uint64_t address_in(const struct link_map *map, const char *name, unsigned type)
{
    struct dynamic dynamic = read_dynamic_entries(map->l_ld, map->l_addr);
    struct wanted_symbol wanted = want_symbol(name, NULL);

    wanted.wants_default = true;
    uint32_t index = find_symbol(&dynamic, &wanted);
    return index && ELF64_ST_TYPE(dynamic.symbols[index].st_info) == type
               ? dynamic.bias + dynamic.symbols[index].st_value
               : 0;
}

struct host {
    const struct link_map *executable, *library;
    int64_t spare_offset;
};

/* An executable has its own copy of each variable that it names. A function is libc's own, whoever
   else defines it. */
static uint64_t look_up(const struct host *host, const char *name)
{
    uint64_t address = address_in(host->library, name, STT_OBJECT);
    uint64_t copy = address ? address_in(host->executable, name, STT_OBJECT) : 0;

    return copy ? copy : address ? address : address_in(host->library, name, STT_FUNC);
}

static bool relocate(const struct host *host, const struct dynamic *own, struct relocations some)
{
    for (size_t i = 0; i < some.count; i++) {
        const Elf64_Rela *relocation = &some.list[i];
        const Elf64_Sym *symbol = &own->symbols[ELF64_R_SYM(relocation->r_info)];
        uint64_t *word = (uint64_t *)(own->bias + relocation->r_offset);
        uint64_t type = ELF64_R_TYPE(relocation->r_info);
        if (type == RELOCATION_THREAD_OFFSET)
            *word = (uint64_t)(host->spare_offset + relocation->r_addend);
        else if (symbol->st_shndx != SHN_UNDEF)
            *word = own->bias + symbol->st_value;
        else if (symbol->st_name && !(*word = look_up(host, own->strings + symbol->st_name)) &&
                 ELF64_ST_BIND(symbol->st_info) != STB_WEAK)
            return false;
    }
    return true;
}

static void bind_to_host(void *state)
{
    struct module_image image = guest_image();
    struct dynamic own = read_dynamic(&image);
    struct host host = {first_link_map(summons.loader), NULL, 0};

    host.library = link_map_named(host.executable, LIBC_SO);
    char *(*control_block)(void) =
        host.library ? (char *(*)(void))look_up(&host, "pthread_self") : NULL;
    if (control_block)
        host.spare_offset =
            control_block() + SPARE_WORDS_OFFSET - (char *)__builtin_thread_pointer();
    bool is_bound = control_block && relocate(&host, &own, own.data_relocations) &&
                    relocate(&host, &own, own.stub_relocations);
    thread_live_in_control_block(host.spare_offset, SPARE_WORDS_SIZE);
    STORE(*(enum binding *)state, is_bound ? BOUND : UNBINDABLE);
}

/* The keeper has seen that this thread may block its signals. */
bool bind_guest(void)
{
    static enum binding state;
    _Alignas(16) static char stack[8 << 10];
    uint64_t all = UINT64_MAX, mask = 0;
    enum binding expected = UNBOUND;

    if (LOAD(state) == UNBOUND) {
        raw_syscall(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all, (long)&mask, sizeof mask, 0, 0);
        if (COMPARE_AND_SWAP(state, expected, BEING_BOUND))
            call_on_stack(bind_to_host, &state, stack + sizeof stack);
        raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof mask, 0, 0);
    }
    if (LOAD(state) == UNBINDABLE) {
        summons.error = -ELIBBAD;
        STORE(summons.answered, summons.serial);
    }
    return LOAD(state) == BOUND;
}
