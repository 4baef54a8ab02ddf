#include "event_ring.h"

#include "tool/util/memory.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { STACK_BYTES = 32 << 10, RING_BYTES = 256 << 10 };

struct event_ring {
    struct perf_event_mmap_page *head;
    size_t size;
};

struct sample {
    struct perf_event_header header;
    uint32_t cpu, spare;
    uint64_t has_registers;
    uint64_t registers[SAMPLED_REGISTER_COUNT];
    uint64_t stack_size;
    unsigned char stack[STACK_BYTES];
    uint64_t used_size;
};

/* The mapping keeps the event alive. Without privilege it sees only the time outside the kernel. */
struct event_ring *ring_open(pid_t tid, uint64_t period_ns)
{
    struct perf_event_attr wishes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof wishes,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = period_ns,
        .sample_type = PERF_SAMPLE_CPU | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .exclude_hv = true,
        .sample_regs_user = SAMPLED_REGISTERS,
        .sample_stack_user = STACK_BYTES,
    };
    size_t size = getauxval(AT_PAGESZ) + RING_BYTES;
    long fd = SYSCALL(perf_event_open, &wishes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

    wishes.exclude_kernel = true;
    if (fd == -EACCES)
        fd = SYSCALL(perf_event_open, &wishes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    void *head = fd < 0 ? NULL : map_file((int)fd, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED);
    close_file((int)fd);
    if (!head)
        return NULL;
    struct event_ring *ring = allocate(1, sizeof *ring);
    *ring = (struct event_ring){head, size};
    return ring;
}

void ring_close(struct event_ring *ring)
{
    if (ring)
        unmap(ring->head, ring->size);
    free(ring);
}

static void copy_out(const struct event_ring *ring, uint64_t position, void *to, size_t size)
{
    const char *data = (const char *)ring->head + ring->size - RING_BYTES;
    size_t start = position % RING_BYTES, first = min_of(size, RING_BYTES - start);

    memcpy(to, data + start, first);
    memcpy((char *)to + first, data, size - first);
}

static void walk(const struct sample *sample, const struct code_map *map,
                 struct blocked_stack *stack)
{
    struct walk_start start = {IS_SAMPLED, .map = map,
                               .program_counter = sample->registers[SAMPLED_PROGRAM_COUNTER],
                               .copy = {sample->stack, min_of(sample->used_size, STACK_BYTES)}};

    for (int i = 0; i < SAMPLED_REGISTER_COUNT; i++)
        if (SAMPLED_DWARF_NUMBER(i) < DWARF_REGISTERS)
            set_register(&start.registers, SAMPLED_DWARF_NUMBER(i), sample->registers[i]);
    walk_stack(stack, &start);
}

bool ring_take(struct event_ring *ring, const struct code_map *map, struct blocked_stack *stack,
               uint32_t *cpu)
{
    static struct sample sample;

    for (uint64_t tail = ring->head->data_tail; tail < LOAD(ring->head->data_head);) {
        copy_out(ring, tail, &sample.header, sizeof sample.header);
        bool is_whole =
            sample.header.type == PERF_RECORD_SAMPLE && sample.header.size == sizeof sample;
        if (is_whole)
            copy_out(ring, tail, &sample, sizeof sample);
        STORE(ring->head->data_tail, tail += max_of(sample.header.size, sizeof sample.header));
        if (is_whole) {
            walk(&sample, map, stack);
            *cpu = sample.cpu;
            return true;
        }
    }
    return false;
}
