#include "listing.h"

#include "plugin/arch.h"

namespace
{

// While a function is written, GCC's output goes to memory.
struct Capture {
    FILE *real_output = nullptr;
    void (*real_postscan)(FILE *, rtx_insn *, rtx *, int) = nullptr;
    char *text = nullptr;
    size_t size = 0, read = 0;
    int first_added = 0;
    bool is_in_asm = false;
    Listing listing;
};

Capture capture;

bool is_instruction(const std::string &line)
{
    return line.size() > 1 && line[0] == '\t' && ISALPHA(line[1]) && line != "\trex64\n";
}

// `rep ret` and `rep bsf` repeat nothing.
bool is_repeated(const std::string &line)
{
    for (const char *name : {"movs", "stos", "cmps", "scas"})
        if (line.rfind("\trep", 0) == 0 && line.find(name) != std::string::npos)
            return true;
    return false;
}

Listed read_new_lines()
{
    Listed listed;

    fflush(asm_out_file);
    std::istringstream lines(std::string(capture.text + capture.read, capture.size - capture.read));
    capture.read = capture.size;
    for (std::string line; std::getline(lines, line);) {
        line += '\n';
        if (line == ASM_APP_ON || line == ASM_APP_OFF) {
            capture.is_in_asm = line == ASM_APP_ON;
        } else if (!capture.is_in_asm && is_instruction(line)) {
            listed.instructions++;
            listed.is_opaque |= is_repeated(line);
        }
    }
    return listed;
}

void note_instruction(FILE *output, rtx_insn *insn, rtx *operands, int count)
{
    if (capture.real_postscan)
        capture.real_postscan(output, insn, operands, count);
    Listed listed = read_new_lines();
    if (!listed.instructions || INSN_UID(insn) >= capture.first_added)
        return;
    listed.instructions *= arch::rounds_of(insn);
    std::string label = new_instruction_label();
    fprintf(output, "%s:\n", label.c_str());
    listed.address = label + "-1";
    capture.listing[INSN_UID(insn)] = listed;
}

} // namespace

void begin_listing(int first_added)
{
    capture = Capture();
    capture.first_added = first_added;
    capture.real_output = asm_out_file;
    capture.real_postscan = targetm.asm_out.final_postscan_insn;
    targetm.asm_out.final_postscan_insn = note_instruction;
    asm_out_file = open_memstream(&capture.text, &capture.size);
    if (!asm_out_file)
        fatal_error(UNKNOWN_LOCATION, "arctally: out of memory");
}

Listing end_listing()
{
    fclose(asm_out_file);
    asm_out_file = capture.real_output;
    targetm.asm_out.final_postscan_insn = capture.real_postscan;
    fwrite(capture.text, 1, capture.size, asm_out_file);
    free(capture.text);
    return std::move(capture.listing);
}

std::string new_instruction_label()
{
    static unsigned serial = 0;
    return ".Larctally_i" + std::to_string(serial++);
}
