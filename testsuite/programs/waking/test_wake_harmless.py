"""A process that is woken from outside behaves as it did, wherever its threads are."""
import os
import pathlib
import re
import resource
import signal

from harness import add_tests, native_only, needs, root_only, x86_only
from servant import WakingTest, is_code_as_in_file

UNTIL_TOLD = """#include <poll.h>
    #define IS_TOLD() poll(&(struct pollfd){0, POLLIN}, 1, 0)
    """


@native_only
class Harmless(WakingTest):
    def check_rounds(self, text, *arguments):
        """The program works until its input ends, and returns 0 if all was as it should be."""
        self.build_dormant(UNTIL_TOLD + text, *arguments)
        child = self.serve()
        for _ in range(15):
            self.wake(child)
            self.sleep(child)
        self.assert_ends_well(child)
        self.assertGreater(self.report("-i", "profile", warnings=True).calls["step"], 0)

    def test_a_long_write_is_never_cut_short(self):
        self.check_rounds("""static char block[1 << 20];
            KEEP int step(int pipe) { return write(pipe, block, sizeof block) == sizeof block; }
            int main(void) {
                int ends[2];
                if (pipe(ends) || !fork()) { close(ends[1]); while (read(ends[0], block, 65536) > 0) continue; _exit(0); }
                for (SAY("ready"); !IS_TOLD();) if (!step(ends[1])) return 1;
            }""")

    @x86_only
    def test_a_restartable_sequence(self):
        self.check_rounds(r"""#include <sys/rseq.h>
            static long counter, done[2];
            static volatile int is_over;
            KEEP int step(void) {
                struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
                __asm__ goto(".pushsection __rseq_cs, \"aw\"; .balign 32; 3: .long 0, 0; .quad 1f, 2f - 1f, 4f; .popsection;"
                             "leaq 3b(%%rip), %%rax; movq %%rax, %0;"
                             "1: movq %1, %%rax; movl $200, %%ecx; 5: decl %%ecx; jnz 5b; incq %%rax; movq %%rax, %1; 2:"
                             ".pushsection __rseq_failure, \"ax\"; .long 0x53053053; 4: jmp %l[aborted]; .popsection"
                             : : "m"(area->rseq_cs), "m"(counter) : "rax", "rcx", "memory", "cc" : aborted);
                return 1;
            aborted:
                return 0;
            }
            static void *add(void *sum) { while (!is_over) *(long *)sum += step(); return NULL; }
            int main(void) {
                cpu_set_t one = {0};
                pthread_t threads[2];
                CPU_SET(sched_getcpu(), &one), sched_setaffinity(0, sizeof one, &one);
                for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, add, &done[i]);
                SAY("ready"), getchar(), is_over = 1;
                for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
                return __rseq_size && done[0] + done[1] != counter;
            }""")

    def test_a_thread_that_holds_the_allocator_s_lock(self):
        self.check_rounds("""static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
            KEEP void step(void) {}
            void *malloc(size_t size) { pthread_mutex_lock(&lock); abort(); }
            void *calloc(size_t count, size_t size) { abort(); }
            int main(void) { pthread_mutex_lock(&lock); for (SAY("ready"); !IS_TOLD();) step(); }""")

    def test_a_thread_that_holds_the_loader_s_list(self):
        self.check_rounds("""#include <link.h>
            KEEP void step(void) {}
            static int stay(struct dl_phdr_info *info, size_t size, void *data) { SAY("ready"); pause(); return 0; }
            static void *list(void *unused) { dl_iterate_phdr(stay, NULL); return unused; }
            int main(void) { pthread_create(&(pthread_t){0}, NULL, list, NULL); while (!IS_TOLD()) step(); _exit(0); }""")

    def test_a_thread_in_a_signal_handler_on_a_small_stack(self):
        self.check_rounds("""KEEP void step(void) {}
            static void handle(int signal) { for (SAY("ready"); !IS_TOLD();) step(); }
            int main(void) {
                char *stack = mmap(NULL, 20480, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
                mprotect(stack, 4096, PROT_NONE);
                sigaltstack(&(stack_t){stack + 4096, 0, 16384}, NULL);
                sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
                return raise(SIGUSR1);
            }""")

    def test_falling_asleep_in_a_signal_handler(self):
        """The handler's return installs the alternate stack again that the thread had at its start."""
        self.build_dormant("""KEEP void step(void) {}
            static void handle(int signal) { char byte; SAY("done"), (void)!read(0, &byte, 1), step(); }
            int main(void) { signal(SIGUSR1, handle); EACH_REQUEST {
                stack_t stack;
                if (byte == 'h') raise(SIGUSR1);
                if (sigaltstack(NULL, &stack), stack.ss_size && msync(stack.ss_sp, stack.ss_size, MS_ASYNC)) return 1; } }""")
        child = self.serve()
        self.wake(child)
        self.ask(child, "xh")
        self.sleep(child)
        self.ask(child, "xx")
        self.assert_ends_well(child)

    def test_nothing_of_the_c_library_s_state_changes(self):
        self.check_rounds("""#include <errno.h>
            #include <link.h>
            #include <malloc.h>
            #include <sys/single_threaded.h>
            static int count(struct dl_phdr_info *info, size_t size, void *sum) { return ++*(int *)sum, 0; }
            KEEP void step(void) {}
            int main(void) {
                int objects = 0, now = 0;
                char **entries = environ;
                dl_iterate_phdr(count, &objects), dlopen("/nowhere", RTLD_NOW);
                size_t used = mallinfo2().uordblks;
                for (SAY("ready"); !IS_TOLD(); now = 0) {
                    *(volatile int *)&errno = EDOM, step(), dl_iterate_phdr(count, &now);
                    if (*(volatile int *)&errno != EDOM || now != objects || environ != entries || getenv("ARCTALLY_DIR") ||
                        mallinfo2().uordblks != used || !__libc_single_threaded)
                        return 1;
                }
                return !dlerror();
            }""")

    def plug(self, text="KEEP void plug(void) {}"):
        self.library(self.source(text, "plug.c"), output="plug.so", flags=self.dormant_flags())

    def test_children_that_are_forked_meanwhile_can_load_a_library(self):
        self.plug()
        self.check_rounds("""static volatile int is_over;
            KEEP void step(void) {}
            static void *work(void *unused) { while (!is_over) step(); return unused; }
            int main(void) {
                pthread_t thread;
                int status = 0;
                pthread_create(&thread, NULL, work, NULL);
                for (SAY("ready"); !status && !IS_TOLD(); wait(&status))
                    if (!fork()) alarm(30), exit(!dlopen("./plug.so", RTLD_NOW));
                is_over = 1, pthread_join(thread, NULL);
                return status != 0;
            }""")

    def test_a_child_of_vfork_passes_by(self):
        """Each of its calls would otherwise wait for the keeper."""
        self.build_dormant("""KEEP void step(void) {} KEEP void borrowed(void) {}
            int main(void) {
                char byte;
                if (!vfork()) { SAY("ready"), read(0, &byte, 1); for (int i = 0; i < 100000; i++) borrowed(); _exit(0); }
                for (SAY("done"); read(0, &byte, 1) == 1; SAY("done")) step();
            }""", "-w")
        child = self.serve()
        self.wake(child)
        self.ask(child)
        self.wait_until(lambda: self.ask(child) or self.report("-i", "profile", warnings=True).calls.get("step"))
        self.assert_ends_well(child)

    def test_a_library_that_comes_and_goes(self):
        self.plug()
        self.check_rounds("""KEEP void step(void) {}
            int main(void) { for (SAY("ready"); !IS_TOLD(); step()) {
                void *library = dlopen("./plug.so", RTLD_NOW);
                ((void (*)(void))dlsym(library, "plug"))(), dlclose(library); } }""")

    def test_counts_are_exact_while_a_constructor_holds_the_loader(self):
        self.plug("void stay(void); KEEP void plug(void) {} __attribute__((constructor)) static void begin(void) { stay(); }")
        self.library(self.source("KEEP void inner(void) {} void late(void) { inner(), inner(); }", "late.c"), output="late.so",
                     flags=self.dormant_flags())
        self.build_dormant("""#include <semaphore.h>
            static sem_t is_held;
            void stay(void) { sem_post(&is_held); pause(); }
            static void *load(void *path) { return dlopen(path, RTLD_NOW); }
            KEEP void step(void) {}
            int main(void) {
                void (*late)(void) = dlsym(load("./late.so"), "late");
                sem_init(&is_held, 0, 0), pthread_create(&(pthread_t){0}, NULL, load, "./plug.so"), sem_wait(&is_held);
                EACH_REQUEST step(), late();
                _exit(0);
            }""", "-rdynamic")
        child = self.serve()
        self.wake(child)
        self.ask(child, "xxx")
        self.sleep(child)
        self.assert_ends_well(child)
        self.assert_counts(self.report("-i", "profile"), {"step": 3, ("main", "late"): 3, ("late", "inner"): 6})

    @root_only
    def test_locked_pages_stay_locked_and_ours_are_not(self):
        self.build_dormant("KEEP void step(void) {} int main(void) { mlockall(MCL_CURRENT | MCL_FUTURE); EACH_REQUEST step(); }")
        child = self.serve()

        def locked():
            maps = re.split(r"\n(?=[0-9a-f]+-)", pathlib.Path(f"/proc/{child.pid}/smaps").read_text())
            kilobytes = int(re.search(r"VmLck:\s*(\d+)", pathlib.Path(f"/proc/{child.pid}/status").read_text())[1])
            return [" lo" in part.split("VmFlags")[1] for part in maps if " r-xp " in part and "/prog\n" in part], kilobytes

        before = locked()[1]
        for change in self.wake, self.sleep:
            change(child)
            self.ask(child)
            self.assertEqual(locked()[0], [True])
            self.assert_between(locked()[1] - before, 0, 256)

    def test_a_process_at_its_limit_of_memory(self):
        """Each limit lets the waking get a little further."""
        self.build_dormant("KEEP void step(void) {} int main(void) { EACH_REQUEST for (int i = 0; i < 1000; i++) step(); }")
        for spare in range(0, 1500 << 10, 128 << 10):
            child = self.serve()
            size = int(pathlib.Path(f"/proc/{child.pid}/statm").read_text().split()[0]) * resource.getpagesize()
            resource.prlimit(child.pid, resource.RLIMIT_AS, (size + spare, size + spare))
            recorder = self.record("-p", child.pid)
            self.ask(child, "xx")
            self.end_recording(recorder)
            self.assert_ends_well(child)
            report = self.report("-i", "profile", warnings=True)
            self.assertTrue(report.warnings or report.calls["step"] == 2000)

    @root_only
    def test_a_set_id_program_s_environment_has_no_say(self):
        self.folder.chmod(0o755)
        self.build_dormant("KEEP void step(void) {} int main(void) { EACH_REQUEST step(); }")
        (self.folder / "prog").chmod(0o4755)
        child = self.serve(user=65534, env={"ARCTALLY_TOGGLE": "WINCH", "ARCTALLY_LABEL": "forged", "GMON_OUT_PREFIX": "planted"})
        self.wake(child)
        self.ask(child, "xx")
        child.send_signal(signal.SIGWINCH)
        self.ask(child, "xx")
        self.assert_ends_well(child)
        self.assert_counts(self.report("-i", "profile"), {"step": 4})
        self.assertNotIn("forged", self.arctally("report", "-i", "profile", "--by", "region").stdout)
        self.assertEqual(list(self.folder.rglob("planted*")), [])

    def check_unwinders(self, *arguments):
        """The thread is cancelled, and looked at, at any instruction; most of those are in stubs."""
        self.require_flags(*arguments)
        self.build_dormant("""#include <execinfo.h>
            static volatile int is_running, cleaned, seen, cut;
            struct Guard { ~Guard() { cleaned = cleaned + 1; } };
            KEEP void leaf() { if (is_running < 0) throw 1; }
            KEEP void compute() { for (is_running = 1;;) leaf(), leaf(), leaf(), leaf(); }
            static void *work(void *) { Guard guard; pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, 0); compute(); return 0; }
            static void look(int) { void *frames[32]; cut = cut + (backtrace(frames, 32) < 5); seen = seen + 1; }
            int main() {
                void *frame;
                backtrace(&frame, 1), signal(SIGUSR1, look);
                EACH_REQUEST for (int i = 0; i < 50; i++) {
                    pthread_t thread;
                    is_running = 0, pthread_create(&thread, 0, work, 0);
                    while (!is_running) usleep(100);
                    for (pthread_kill(thread, SIGUSR1); seen <= i;) usleep(100);
                    pthread_cancel(thread), pthread_join(thread, 0);
                }
                printf("%d %d", cleaned, cut);
            }""", *arguments, name="p.cc")
        child = self.serve()
        self.wake(child)
        self.ask(child)
        self.assert_ends_well(child, "50 0")
        self.assertGreater(self.report("-i", "profile").calls["leaf"], 0)

    @x86_only
    @needs("gdb")
    def test_a_debugger_gets_through_a_stub(self):
        self.build_dormant("KEEP void leaf(void) {} KEEP void outer(void) { for (;;) leaf(); } int main(void) { outer(); }")
        steps = ["-ex", "stepi", "-ex", "bt"] * 16
        output = self.command("gdb", "-batch", "-ex", "break *leaf+5", "-ex", "run", "-ex", "delete", *steps, "./prog",
                              env={"ARCTALLY_DIR": "profile"}).stdout
        self.assertRegex(output, r"#0 .* in \?\?")
        self.assertEqual(len(re.findall(r"#\d .* main \(", output)), 16)

    @x86_only
    def test_a_probe_that_is_removed_puts_back_the_file_s_first_byte(self):
        self.build_dormant("""KEEP void leaf(void) {} void (*volatile pointer)(void) = leaf;
            KEEP int tail(void) { return getppid(); }
            int main(void) { EACH_REQUEST leaf(), pointer(), tail(); }""", "-fno-plt")
        child = self.serve()
        self.wake(child)
        self.ask(child)
        maps = pathlib.Path(f"/proc/{child.pid}/maps").read_text()
        bias = int(re.search(r"(?m)^(\w+)-.*/prog$", maps)[1], 16)
        listing = self.command("objdump", "-d", "-w", "-j", ".text", "prog").stdout
        with open(f"/proc/{child.pid}/mem", "r+b", buffering=0) as memory:
            for address, byte in re.findall(r"(?m)^ +(\w+):\t(\w\w)[^\t\n]*\t", listing):
                os.pwrite(memory.fileno(), bytes.fromhex(byte), bias + int(address, 16))
        self.ask(child, "xx")
        self.sleep(child)
        self.ask(child)
        self.assertTrue(is_code_as_in_file(child.pid, "prog")[0])
        self.assert_counts(self.report("-i", "profile", warnings=True), {("tail", "getppid"): 3})


add_tests(Harmless, Harmless.check_unwinders, {f"unwinders with {option}": (option,) for option in ("-O2", "-static", "-fno-plt")})
