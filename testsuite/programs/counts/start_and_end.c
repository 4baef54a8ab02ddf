/* Calls before main and after it, in every order, and before the runtime is there.
 * calls note 7
 * arc first_of_all note 1
 * arc first_of_all through_pointer 3
 * arc last_destructor note 1
 * arc late_handler note 1
 * arc <outside> late_handler 1
 * arc main picked 12
 * calls picked 12
 */
#include "keep.h"

#include <stdlib.h>

static volatile int notes;

KEEP void note(void)
{
    notes++;
}
KEEP static void through_pointer(void)
{
    notes += 0;
}

KEEP static void first_of_all(void)
{
    void (*volatile pointer)(void) = through_pointer;
    note();
    for (int i = 0; i < 3; i++)
        pointer();
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = first_of_all;

__attribute__((constructor(101), noipa)) static void first_constructor(void)
{
    note();
}
__attribute__((constructor, noipa)) static void constructor(void)
{
    note();
}
__attribute__((destructor, noipa)) static void destructor(void)
{
    note();
}
__attribute__((destructor(101), noipa)) static void last_destructor(void)
{
    note();
}
KEEP static void late_handler(void)
{
    note();
}

KEEP static int picked(int x)
{
    return x + 1;
}
KEEP static int (*pick(void))(int)
{
    return picked;
}
int chosen(int) __attribute__((ifunc("pick")));

int main(void)
{
    int (*volatile pointer)(int) = chosen;
    int n = 0;

    note();
    for (int i = 0; i < 6; i++)
        n = pointer(chosen(n));
    return atexit(late_handler) || n != 12 || notes != 4;
}
