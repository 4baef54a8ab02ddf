#include "bootstrap.h"

#include "lib/layout/abi.h"
#include "plugin/arch.h"
#include "records.h"

namespace
{

// Nothing outside this group names anything in it. A link of parts whose symbols were made local
// still drops all copies but one, and would leave such a name undefined.
const char group[] = "__arctally_v2";

// .weakref, unlike .weak, leaves the program's own references to these names strong.
const char layout[] = R"(
	.weakref .Larctally_attach, {attach}
	.weakref .Larctally_dlsym, dlsym
	.weakref .Larctally_getauxval, getauxval
	.weakref .Larctally_errno, __errno_location
	.weakref .Larctally_glibc, __libc_single_threaded
	.weakref .Larctally_auditor, la_version
{text_section}	.balign 4
	.type "<outside>", %function
"<outside>":
.Larctally_outside:
	nop
	nop
.Larctally_outside_end:
	.size "<outside>", .-.Larctally_outside
{code}
{citation}	.popsection
	.pushsection {modules_section},"aw",%progbits
	.balign 64
	.weak __arctally_descriptor
	.hidden __arctally_descriptor
	.type __arctally_descriptor, %object
__arctally_descriptor:
.Larctally_descriptor:
{descriptor}	.size __arctally_descriptor, .-__arctally_descriptor
	.popsection
{bss_section}	.balign 8
.Larctally_spare:
	.zero 64
	.popsection
{string_section}
.Larctally_path:
	.asciz {path}
.Larctally_loader_name:
	.asciz "dlmopen"
.Larctally_attach_name:
	.asciz "{attach}"
.Larctally_set_id:
	.asciz {set_id_message}
.Larctally_foreign:
	.asciz {foreign_message}
.Larctally_auditing:
	.asciz "arctally: not profiling an LD_AUDIT library, which runs before the program is loaded\n"
.Larctally_static:
	.asciz "arctally: not profiling: the runtime is not linked in; link with $(arctally flags)\n"
.Larctally_missing:
	.ascii "arctally: not profiling: cannot load ", {path}
	.asciz "\n"
	.popsection
{init_section}	.balign 8
	.quad {constructor}
	.popsection
{fini_section}	.balign 8
	.quad {destructor}
	.popsection
)";

// arctally.h looks for __arctally_dormant_runtime.
const char dormant_layout[] = R"(
	.weakref .Larctally_debug, _r_debug
{text_section}{code}
	.popsection
{bss_section}	.balign 8
.Larctally_first_thread:
	.zero 8
.Larctally_entries:
	.zero 8
.Larctally_door:
	.zero {door_bytes}
	.popsection
{string_section}
.Larctally_wake_variable:
	.asciz "ARCTALLY_DIR="
	.popsection
	.pushsection .rodata.str1.1,"aMS",%progbits,1
	.weak __arctally_dormant_runtime
	.hidden __arctally_dormant_runtime
__arctally_dormant_runtime:
	.asciz {path}
	.popsection
{note_section}	.balign 4
	.long 2f-1f, 4, {note_type}
1:	.asciz "{note_owner}"
2:	.balign 4
	.long __arctally_descriptor-.
	.long 2f-1f, {door_note_bytes}, {door_type}
1:	.asciz "{note_owner}"
2:	.balign 4
{door_note}	.popsection
)";

const char early_arcs_layout[] = R"(
	.pushsection .bss.arctally.arcs,"aw",%nobits
	.balign 8
.Larctally_early_arcs:
	.zero {early_bytes}
	.popsection
{code})";

std::string descriptor()
{
    RecordWriter record(sizeof(arctally_module));
    record.set(FIELD(arctally_module, counter_slot), std::to_string(arch::first_counter_slot()));
    record.set(FIELD(arctally_module, table_slot), std::to_string(arch::first_table_slot()));
    record.set(FIELD(arctally_module, self), ".Larctally_descriptor");
    return record.text();
}

std::string door_note()
{
    RecordWriter record(sizeof(arctally_door_note));
    record.set(FIELD(arctally_door_note, code), "__arctally_door-.");
    record.set(FIELD(arctally_door_note, door), ".Larctally_door-.");
    return record.text();
}

std::string outside_record()
{
    Function outside;
    outside.source_name = "<outside>";
    outside.comdat = group;
    outside.scope = "0";
    outside.label = ".Larctally_outside";
    outside.flags = ARCTALLY_OUTSIDE;
    outside.cites_origin = true;
    return section_records({&outside});
}

} // namespace

std::string bootstrap(const Unit &unit)
{
    // Priority 0 runs before every constructor of the program, and after every destructor.
    Values values = {
        {"text_section", push_section(".text.unlikely.arctally", "ax", "progbits", group)},
        {"citation", origin_citation(".Larctally_outside")},
        {"modules_section", ARCTALLY_MODULES_SECTION},
        {"bss_section", push_section(".bss.arctally", "aw", "nobits", group)},
        {"string_section", push_section(".rodata.arctally", "a", "progbits", group)},
        {"note_section", push_section(".note.arctally", "a", "note", group)},
        {"init_section", push_section(".init_array.00000", "aw", "init_array", group)},
        {"fini_section", push_section(".fini_array.00000", "aw", "fini_array", group)},
        {"constructor", unit.is_dormant ? "__arctally_doze" : "__arctally_construct"},
        {"destructor", unit.is_dormant ? "__arctally_retire" : "__arctally_destruct"},
        // A dormant set-id program ignores its environment, which an unprivileged user controls,
        // and does not even print a message.
        {"set_id_message",
         string_literal(unit.is_dormant ? "" : "arctally: not profiling: the program is set-id\n")},
        {"foreign_message",
         string_literal(unit.is_dormant ? ""
                                        : "arctally: not profiling: the C library is not glibc\n")},
        {"note_owner", ARCTALLY_NOTE_OWNER},
        {"note_type", std::to_string(ARCTALLY_NOTE_DORMANT)},
        {"descriptor", descriptor()},
        {"door_note", door_note()},
        {"door_type", std::to_string(ARCTALLY_NOTE_DOOR)},
        {"door_note_bytes", std::to_string(sizeof(arctally_door_note))},
        {"door_bytes", std::to_string(sizeof(arctally_door))},
        {"path", string_literal(unit.runtime_path)},
    };
    auto with_code = [&](const char *outline, const std::string &code) {
        values["code"] = arch::in_native_syntax(code);
        return expand(outline, values);
    };

    std::string text = with_code(layout, arch::bootstrap_code()) + outside_record();
    if (unit.is_dormant)
        text += with_code(dormant_layout, arch::dormant_code() + arch::door_code());
    if (unit.uses_entry_stub)
        text += arch::in_native_syntax(arch::entry_stubs(unit.has_local_delta()));
    if (unit.uses_indirect_stub)
        text += with_code(early_arcs_layout, arch::indirect_stub());
    if (unit.uses_system_call_stub)
        text += arch::in_native_syntax(weak_function("system_call", arch::system_call_stub()));
    if (unit.uses_moncontrol)
        text += arch::in_native_syntax(weak_function("moncontrol", arch::moncontrol_code()));
    return text;
}
