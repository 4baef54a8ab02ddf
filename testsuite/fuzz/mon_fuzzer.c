/* Reads any bytes as a mon.out, and shares out what opens among a fixed set of symbols. */
#include "lib/profile/builder.h"
#include "tool/view/prof_table.h"

#include <stdlib.h>
#include <string.h>

static const struct description *some_symbols(void)
{
    static struct description description;
    static struct zone zone;
    struct builder builder;
    struct failure failure;
    uint64_t unit = 0;

    if (description.info)
        return &description;
    builder_init(&builder, &zone, &(struct module_id){0});
    for (uint64_t i = 0; i < 40; i++) {
        Elf64_Sym symbol = {.st_info = ELF64_ST_INFO(i % 3 ? STB_GLOBAL : STB_LOCAL, STT_FUNC),
                            .st_shndx = 1,
                            .st_value = 0x1000 + 37 * i,
                            .st_size = i};
        builder_add_symbol(&builder, &symbol, i % 2 ? "f" : "g.part.0", &unit);
    }
    if (!description_parse(&zone, &description, builder_finish(&builder, &zone), &failure))
        abort();
    return &description;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    void *copy = malloc(size);
    struct failure failure;
    struct mon_file mon;

    if (mon_parse(&mon, (struct bytes){memcpy(copy, data, size), size}, &failure))
        free(make_prof_table(&mon, some_symbols(), size % 4).rows);
    free(copy);
    return 0;
}
