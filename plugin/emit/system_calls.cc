#include "system_calls.h"

#include "insertion.h"
#include "plugin/arch.h"

namespace
{

bool has_word(const std::string &text, const std::string &word)
{
    for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; at++)
        if ((at == 0 || !ISIDNUM(text[at - 1])) && !ISIDNUM(text[at + word.size()]))
            return true;
    return false;
}

} // namespace

bool hook_system_calls(int first_added)
{
    bool found = false;

    for (rtx_insn *insn = get_insns(); insn; insn = NEXT_INSN(insn))
        if (NONDEBUG_INSN_P(insn) && INSN_UID(insn) < first_added &&
            has_word(asm_text_of(insn), arch::system_call_mnemonic())) {
            insert_before(insn, assembly(arch::system_call_hook()));
            found = true;
        }
    return found;
}
