#include "records.h"

#include "assembly.h"
#include "lib/layout/abi.h"
#include "lib/layout/names.h"
#include "plugin/arch.h"
#include "plugin/identity.h"

namespace
{

bool is_symbol_in_use(const std::string &name)
{
    for (const std::string &spelling : {name, "*" + name}) {
        tree identifier = maybe_get_identifier(spelling.c_str());
        if (identifier && TREE_SYMBOL_REFERENCED(identifier))
            return true;
    }
    return false;
}

// gprof drops local symbols with a dot or a dollar sign, and credits their calls and time to the
// function before. So such a function gets a second symbol, padded with blanks where the plain name
// is taken. It has no size, which makes debuggers and other profilers prefer the first.
std::string gprof_symbol(Function &function, std::map<std::string, size_t> &uses)
{
    if (function.symbol.find_first_of(".$") == std::string::npos)
        return "";
    std::string name = function.source_name;
    name.resize(arctally_unnumbered_length(name.c_str()));
    std::replace(name.begin(), name.end(), '.', '_');
    std::replace(name.begin(), name.end(), '$', '_');

    size_t blanks = uses[name]++ + (is_symbol_in_use(name) ? 1 : 0);
    if (blanks > 0)
        function.flags |= ARCTALLY_MISNAMED;
    return expand(
        R"(
	.ifndef {name}
	.set {name}, {label}
	.type {name}, %function
	.size {name}, 0
	.endif
)",
        {{"name", '"' + name + std::string(blanks, ' ') + '"'}, {"label", function.label}});
}

// Names a spare word ahead of the counters of a COMDAT group, or of the unit's own. So no counter
// is at offset 0, and each unit has an address of its own.
std::string counters_label(const std::string &comdat)
{
    static std::map<std::string, size_t> numbers;
    return ".Larctally_section" +
           std::to_string(numbers.emplace(comdat, numbers.size()).first->second);
}

std::string open_counters(const std::string &comdat)
{
    return expand(R"({section}	.balign 8
	.ifndef {label}
{label}:
	.zero 8
	.endif
)",
                  {{"section", push_section(ARCTALLY_COUNTERS_SECTION, "aw", "nobits", comdat)},
                   {"label", counters_label(comdat)}});
}

std::string counter_offset(const Counter &counter, const Function &function)
{
    if (!counter.exists())
        return "0";
    return counter.group_label() + "-" + counters_label(function.comdat) + "+" +
           std::to_string(counter.index * sizeof(uint64_t));
}

// The mask keeps the assembler from refusing a function that is too large for the field.
std::string call_distance(const Site &site)
{
    if (site.call_label.empty())
        return "";
    return "+(((" + site.call_label + "-" + site.label + ")&" +
           std::to_string(UINT32_MAX >> ARCTALLY_CALL_DISTANCE_SHIFT) + ")<<" +
           std::to_string(ARCTALLY_CALL_DISTANCE_SHIFT) + ")";
}

std::string site_record(const Site &site, const Function &function, const std::string &origin)
{
    bool is_cold = site.flags & ARCTALLY_IN_COLD_CODE;
    RecordWriter record(sizeof(arctally_site_record));
    record.set(FIELD(arctally_site_record, address),
               site.label + "-" + origin + (is_cold ? "_cold" : ""));
    record.set(FIELD(arctally_site_record, counter), site.flags & ARCTALLY_TARGET_IN_REGISTER
                                                         ? std::to_string(site.target_register)
                                                         : counter_offset(site.counter, function));
    record.set(FIELD(arctally_site_record, line), std::to_string(site.line));
    record.set(FIELD(arctally_site_record, flags),
               std::to_string(site.flags) + call_distance(site));
    return record.text();
}

size_t size_of_blocks(const Function &function)
{
    if (function.stretches.empty())
        return 0;
    return sizeof(arctally_blocks_record) + function.flows.size() * sizeof(arctally_flow) +
           function.stretches.size() * sizeof(arctally_stretch_record);
}

std::string flow_record(const FlowRecord &flow, const Function &function)
{
    bool is_counter = flow.counter.exists();
    RecordWriter record(sizeof(arctally_flow));
    record.set(FIELD(arctally_flow, first),
               is_counter ? counter_offset(flow.counter, function) : std::to_string(flow.first));
    record.set(FIELD(arctally_flow, second),
               is_counter
                   ? std::to_string(ARCTALLY_FLOW_IS_COUNTER)
                   : std::to_string(flow.second | (flow.subtracts ? ARCTALLY_FLOW_SUBTRACTS : 0)));
    return record.text();
}

std::string stretch_record(const Stretch &stretch, const Function &function)
{
    using Record = arctally_stretch_record;
    bool is_cold = stretch.flags & ARCTALLY_STRETCH_IS_COLD;
    RecordWriter record(sizeof(Record));
    record.set(FIELD(Record, address),
               stretch.address + "-" + function.label + (is_cold ? "_cold" : ""));
    record.set(FIELD(Record, flow), std::to_string(stretch.flow));
    record.set(FIELD(Record, instructions), std::to_string(stretch.instructions));
    record.set(FIELD(Record, lines_begun), std::to_string(stretch.lines_begun));
    record.set(FIELD(Record, flags), std::to_string(stretch.flags));
    return record.text();
}

std::string blocks_record(const Function &function)
{
    using Record = arctally_blocks_record;
    if (function.stretches.empty())
        return "";
    RecordWriter record(sizeof(Record));
    record.set(FIELD(Record, flow_count), std::to_string(function.flows.size()));
    record.set(FIELD(Record, stretch_count), std::to_string(function.stretches.size()));

    std::string text = record.text();
    for (const FlowRecord &flow : function.flows)
        text += flow_record(flow, function);
    for (const Stretch &stretch : function.stretches)
        text += stretch_record(stretch, function);
    return text;
}

std::string function_record(const Function &function, const std::string &origin, unsigned flags)
{
    using Record = arctally_function_record;
    const std::string &label = function.label;
    size_t text_size = function.source_name.size() + function.file.size() + 2;
    size_t record_size = sizeof(Record) + function.sites.size() * sizeof(arctally_site_record) +
                         (text_size + 7) / 8 * 8 + size_of_blocks(function);

    flags |= function.stretches.empty() ? 0 : ARCTALLY_HAS_BLOCKS;
    RecordWriter record(sizeof(Record));
    record.set(FIELD(Record, record_size), std::to_string(record_size));
    record.set(FIELD(Record, flags), std::to_string(function.flags | flags));
    record.set(FIELD(Record, address), label + "-" + origin);
    record.set(FIELD(Record, counter), function.pad_label.empty()
                                           ? counter_offset(function.entry, function)
                                           : function.pad_label + "-" + label + "+1");
    record.set(FIELD(Record, scope), function.scope);
    record.set(FIELD(Record, line), std::to_string(function.line));
    record.set(FIELD(Record, site_count), std::to_string(function.sites.size()));
    if (!(function.flags & ARCTALLY_UNHOOKED))
        record.set(FIELD(Record, size), label + "_end-" + label);
    if (function.is_split) {
        record.set(FIELD(Record, cold_address), label + "_cold-" + origin + "_cold");
        record.set(FIELD(Record, cold_size), label + "_cold_end-" + label + "_cold");
    }

    std::string text = record.text();
    for (const Site &site : function.sites)
        text += site_record(site, function, origin);
    return text + "\t.asciz " + string_literal(function.source_name) + "\n\t.asciz " +
           string_literal(function.file) + "\n\t.balign 8\n" + blocks_record(function);
}

std::string origin_of(const std::vector<const Function *> &functions)
{
    const Function &first = *functions.front();
    std::string names;
    for (const Function *function : functions)
        names += function->source_name + ":" + function->file + ":";

    RecordWriter origin(sizeof(arctally_origin));
    origin.set(FIELD(arctally_origin, names), std::to_string(hash_text(names) >> 1));
    origin.set(FIELD(arctally_origin, records), first.label + "_records-.");
    origin.set(FIELD(arctally_origin, counters), counters_label(first.comdat) + "-.");
    origin.set(FIELD(arctally_origin, code), first.label + "-.");
    if (first.is_split)
        origin.set(FIELD(arctally_origin, cold_code), first.label + "_cold-.");
    return expand(
        R"({counters}	.popsection
{section}	.balign 8
{label}_origin:
{origin}	.popsection
{citation})",
        {{"counters", open_counters(first.comdat)},
         {"citation", first.cites_origin ? ""
                                         : "\t.reloc " + first.label + ", BFD_RELOC_NONE, " +
                                               first.label + "_origin\n"},
         {"section",
          push_section(ARCTALLY_ORIGINS_SECTION, "ao", "progbits," + first.label, first.comdat)},
         {"label", first.label},
         {"origin", origin.text()}});
}

// A local label for a symbol: the linker may give a weak symbol's name to other code.
std::string local_label(const Function &function)
{
    return "\t.set " + function.label + ", " + function.symbol + "\n";
}

std::string thunk_records(const Function &function, const std::set<std::string> &compiled)
{
    std::string text;
    for (size_t i = 0; i < function.thunks.size(); i++) {
        if (compiled.count(function.thunks[i]))
            continue;
        Function thunk = function;
        thunk.symbol = function.thunks[i];
        thunk.label += "_thunk" + std::to_string(i);
        thunk.flags = ARCTALLY_CLONE | ARCTALLY_THUNK | ARCTALLY_UNHOOKED |
                      (function.flags & (ARCTALLY_EXCLUDED | ARCTALLY_SCOPE_IS_UNIT));
        thunk.is_split = thunk.cites_origin = false;
        thunk.entry = Counter();
        thunk.pad_label.clear();
        thunk.sites.clear();
        thunk.stretches.clear();
        text += "\t.ifdef " + thunk.symbol + "\n" + local_label(thunk) + section_records({&thunk}) +
                "\t.endif\n";
    }
    return text;
}

} // namespace

std::string push_section(const std::string &name, const std::string &flags, const std::string &type,
                         const std::string &comdat)
{
    return "\t.pushsection " + name + ",\"" + flags + (comdat.empty() ? "" : "G") + "\",%" + type +
           (comdat.empty() ? "" : "," + comdat + ",comdat") + "\n";
}

// A late subsection puts it after all the functions, and inside none.
std::string origin_citation(const std::string &label)
{
    return "\t.subsection 8191\n" + arch::reference_to(label + "_origin") + "\t.previous\n";
}

std::string counter_definitions(const Unit &unit)
{
    std::string text;
    for (size_t i = 0; i < unit.groups.size(); i++) {
        const CounterGroup &group = unit.groups[i];
        // While the runtime loads, an increment reaches half a counter further: every group of
        // counters ends in a spare one.
        Counter first;
        first.group = static_cast<int>(i);
        text += expand(
            R"({counter_section}{counters}:
	.zero {size}
	.popsection
{base_section}	.balign 8
{base}:
	.quad {counters}+{base_bias}
	.popsection
)",
            {{"counter_section", open_counters(group.comdat)},
             {"base_section", push_section(ARCTALLY_BASES_SECTION, "aw", "progbits", group.comdat)},
             {"counters", first.group_label()},
             {"base", first.base_label()},
             {"size", std::to_string((group.size + 1) * sizeof(uint64_t))}});
    }
    return text;
}

std::string section_records(const std::vector<const Function *> &functions)
{
    const Function &first = *functions.front();
    std::string text =
        origin_of(functions) +
        push_section(ARCTALLY_RECORDS_SECTION, "o", "progbits," + first.label, first.comdat) +
        "\t.balign 8\n" + first.label + "_records:\n";

    for (const Function *function : functions)
        text += function_record(*function, first.label,
                                function == functions.back() ? ARCTALLY_LAST_OF_ORIGIN : 0);
    return text + "\t.popsection\n";
}

std::string function_records(Unit &unit)
{
    std::map<std::string, std::vector<const Function *>> sections;
    std::map<std::string, size_t> gprof_name_uses;
    std::set<std::string> compiled;
    std::string text;

    for (const Function &function : unit.functions)
        compiled.insert(function.symbol);
    for (Function &function : unit.functions) {
        text += local_label(function);
        text += gprof_symbol(function, gprof_name_uses);
        text += thunk_records(function, compiled);
        sections[function.section + "," + function.comdat].push_back(&function);
    }
    for (const auto &section : sections)
        text += section_records(section.second);
    return text;
}
