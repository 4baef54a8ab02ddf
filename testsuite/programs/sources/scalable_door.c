/* Admits itself at its own door, as a keeper would, with a value in every SVE register. */
#include "lib/layout/abi.h"

#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

enum { SME_BIT = 23, LONGEST_VECTOR = 256, STATE_SIZE = 35 * LONGEST_VECTOR };

/* Stores the vectors, the predicates and the mode, before and after the call. */
void call_between(char *before, char *after, const void *door, bool streams);
__asm__(".arch_extension sve\n"
        ".macro store\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
        "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "str z\\n, [x0, 2 + \\n, mul vl]\n"
        ".endr\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "str p\\n, [x0, \\n, mul vl]\n"
        ".endr\n"
        "mrs x9, fpsr; cbz w3, 2f; mrs x10, s3_3_c4_c2_2; add x9, x9, x10, lsl 32\n"
        "2: str x9, [x0, 34 * 256]\n"
        ".endm\n"
        ".text; call_between: mov x15, x30\n"
        "cbz w3, 1f; .inst 0xd503437f; 1: msr fpsr, xzr\n" /* smstart sm */
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,"
        "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "index z\\n\\().b, \\n - 16, 3\n"
        ".endr\n"
        ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
        "mov x9, \\n + 1; whilelo p\\n\\().b, xzr, x9\n"
        ".endr\n"
        "store; blr x2; mov x0, x1; store\n"
        "cbz w3, 1f; .inst 0xd503427f; 1: ret x15\n"); /* smstop sm */

static const struct arctally_door_note *own_door(void)
{
    extern const ElfW(Ehdr) __ehdr_start;
    extern const char etext;
    static const struct {
        ElfW(Nhdr) header;
        char owner[12];
    } start = {{sizeof ARCTALLY_NOTE_OWNER, sizeof(struct arctally_door_note), ARCTALLY_NOTE_DOOR},
               ARCTALLY_NOTE_OWNER};
    const char *image = (const char *)&__ehdr_start;

    return (void *)((char *)memmem(image, &etext - image, &start, sizeof start) + sizeof start);
}

static void read_clock(int clock, struct timespec *time)
{
    time->tv_sec = time->tv_nsec = clock;
}

static void answer(void)
{
    getppid();
}

static bool keeps_state(bool has_runtime, bool streams)
{
    static char before[STATE_SIZE], after[STATE_SIZE];
    static void (*const summons)(void) = answer;
    const struct arctally_door_note *note = own_door();
    struct arctally_door *door = (void *)((uintptr_t)&note->door + note->door);
    uint64_t self = (uintptr_t)__builtin_thread_pointer();

    /* With no lease, it gives up after it has mapped memory. */
    *door = (struct arctally_door){.state = ARCTALLY_DOOR_OPEN,
                                   .clock = (uintptr_t)read_clock,
                                   .knock = self,
                                   .admitted = self,
                                   .summons = has_runtime ? (uintptr_t)&summons : 0,
                                   .code_size = 1 << 16,
                                   .size = 2 << 16};
    call_between(before, after, (const char *)&note->code + note->code, streams);
    return !door->admitted && memcmp(before, after, sizeof before) == 0;
}

int main(void)
{
    for (int streams = 0; streams <= (getauxval(AT_HWCAP2) >> SME_BIT & 1); streams++)
        for (int has_runtime = 0; has_runtime <= 1; has_runtime++)
            printf("streams %d, runtime %d: %s\n", streams, has_runtime,
                   keeps_state(has_runtime, streams) ? "kept" : "lost");
}
