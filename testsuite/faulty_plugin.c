/* Linked into a copy of the plugin, this makes it take every RTL call for a real one. The tests
   show that the verifier then stops the compiler. */
#include <stdbool.h>

bool always_emits_call(void) __asm__("__wrap__ZN4arch10emits_callEP8rtx_insn");

bool always_emits_call(void)
{
    return true;
}
