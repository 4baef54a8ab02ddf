"""C++ names: demangled, spelled one way, found by filters, and shortened to fit."""
import re

from harness import ProgramTest

OPTIONS = [f"ConfigurationOptionNumber{number}" for number in range(50)]
OTHERS = OPTIONS[:25] + ["Odd"] + OPTIONS[26:]


class Symbols(ProgramTest):
    def test_json_has_them_beside_the_names(self):
        self.write("p.cc", """#include "keep.h"
            namespace shop { KEEP int price(int n) { return n; } }
            int main() { return shop::price(0); }""")
        self.build("p.cc")
        self.run_program()
        symbols = {row["name"]: row["symbol"] for row in self.report().data["functions"]}
        self.assertEqual([symbols[name] for name in ("shop::price(int)", "main", "<outside>")], ["_ZN4shop5priceEi", "main", ""])


class LongNames(ProgramTest):
    def profile(self, *flags):
        types = "".join(f"struct {name} {{}};\n" for name in OPTIONS + ["Odd"])
        self.build(self.source(types + f"""
            template <class... T> KEEP void evolve() {{ asm(""); }}
            KEEP void other() {{ asm(""); }}
            int main() {{ evolve<{", ".join(OPTIONS)}>(); evolve<{", ".join(OTHERS)}>(); other(); }}
            """, "p.cc"), *flags)
        self.run_program()

    def counted(self):
        return {function["name"] for function in self.report().data["functions"] if function["calls"]}

    def test_a_long_symbol_is_demangled_and_stays_whole_in_a_pipe(self):
        self.profile()
        for arguments in (OPTIONS, OTHERS):
            name = f"void evolve<{', '.join(arguments)}>()"
            self.assertIn(name, self.counted())
            self.assertIn(name, self.arctally("report").stdout)
        self.assertIn("main", self.arctally("graph", "evolve").stdout)

    def test_a_filter_finds_a_long_symbol_by_its_name(self):
        self.profile("-fplugin-arg-arctally-exclude-function=evolve")
        self.assertIn("other()", self.counted())
        self.assertEqual([name for name in self.counted() if "evolve" in name], [])

    def test_a_narrow_table_keeps_the_name_and_the_difference(self):
        self.profile()
        for command in (["report"], ["graph", "main"]):
            for width in (60, 80, 120):
                table = self.arctally(*command, env={"COLUMNS": str(width)}).stdout
                self.assertLessEqual(max(map(len, table.splitlines())), width)
                names = set(re.findall(r"evolve<.*>\(\)$", table, re.M))
                self.assertEqual(sorted("Odd" in name for name in names), [False, True], table)

    def test_dot_labels_keep_the_name_and_the_difference(self):
        self.profile()
        labels = re.findall(r'label="(evolve<.*?>\(\))\\n', self.arctally("export", "--format", "dot").stdout)
        self.assertEqual(sorted("Odd" in label for label in labels), [False, True])
        self.assertLessEqual(max(map(len, labels)), 80)


class Spelling(ProgramTest):
    def test_symbols_and_dwarf_spell_a_type_alike(self):
        """A function of an unnamed namespace has no symbol in DWARF, so the inlined one's name is put together from its scopes."""
        self.build(self.source("""#include <string>
            KEEP void leaf() { asm(""); }
            namespace {
            template <class... T> inline __attribute__((always_inline)) void inlined() { leaf(); asm(""); }
            }
            template <class... T> KEEP void real() { inlined<T...>(); }
            int main() { real<std::string, const std::string &, unsigned long>(); }
            """, "p.cc"), "-g")
        self.run_program()
        types = "<std::string, std::string const&, unsigned long>"
        graph = self.arctally("graph", f"real{types}").stdout
        self.assertIn(f"void real{types}()", graph)
        self.assertIn(f"::inlined{types} (inlined)", graph)
        self.assertIn(f"void real{types}()", self.arctally("report").stdout)
        row, = (row for row in self.report().data["functions"] if "real" in row["name"])
        self.assertIn("std::__cxx11::basic_string<char, ", row["name"])
        self.assertEqual(row["source_name"], f"void real{types}()")
