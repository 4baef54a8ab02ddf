# Builds the tests of one of glibc's folders against the system's glibc. glibc's own makefiles name
# the tests and give their flags, modules and arguments; this file stands in for its general rules.
#
# It runs in a folder whose parent has an empty Makeconfig and Rules, and the stand-ins for private
# headers. It is given these variables:
#   source   glibc's source          subdir   nptl, signal or support
#   objpfx   the folder, with "/"    support  the libsupport.a to link

.SUFFIXES:
.SECONDARY:
.SECONDEXPANSION:
.DELETE_ON_ERROR:

machine := $(shell uname -m)
folders := $(addprefix $(source)/,$(subdir) sysdeps/unix/sysv/linux sysdeps/pthread)
libpthread-routines-var := routines
build-shared := yes
have-z-execstack := yes
have-cxx-thread_local := yes
host-test-program-cmd = "$$PROGRAM"

include $(source)/$(subdir)/Makefile
ifeq ($(subdir),nptl)
include $(source)/sysdeps/pthread/Makefile
# These come from rules that need the rest of glibc's build.
tests += tst-align-clone tst-getpid1 tst-oddstacklimit
tst-oddstacklimit-ARGS = --command $(objpfx)tst-basic1
$(objpfx)tst-oddstacklimit.out: $(objpfx)tst-basic1
CFLAGS-tst-initializers1-< = $(patsubst tst-initializers1-%.c,-std=%,$(<F))
endif
common-objpfx = $(objpfx)../
tst-stack3-ENV = MALLOC_TRACE=mtrace LD_PRELOAD=libc_malloc_debug.so.0
tst-atfork2-ENV = $(tst-stack3-ENV)
tst-umask1-ARGS = umask.temp

vpath %.c $(folders)
vpath %.cc $(folders)

# The system's headers come first, so glibc's private ones only fill the gaps.
searched := $(common-objpfx) $(source) $(folders) $(addprefix $(source)/,include sysdeps/$(machine) sysdeps/generic)
# What glibc's own build defines for every file.
defined := -D_GNU_SOURCE -DTIMEOUTFACTOR=2 '-Dlibc_hidden_proto(name)=' -Dattribute_hidden= -include linux/limits.h
flags = -O2 -g1 -w $(defined) $(addprefix -idirafter ,$(searched)) $(CPPFLAGS-$(<F)) $(CFLAGS-$(<F)) $(CFLAGS-$(@F))
linked = $(filter %.o %.so,$^) -Wl,-rpath,$(objpfx) $(LDFLAGS-$(@F))
all-tests = $(sort $(tests) $(tests-internal) $(tests-container) $(xtests))

$(objpfx)%.o: %.c
	$(CC) -std=gnu11 -fgnu89-inline $(flags) -c $< -o $@
$(objpfx)%.o: %.cc
	$(CC) $(flags) -c $< -o $@
$(objpfx)%.os: %.c
	$(CC) -std=gnu11 -fgnu89-inline $(flags) -fPIC -DPIC -DSHARED -c $< -o $@
$(objpfx)%.os: %.cc
	$(CC) $(flags) -fPIC -DPIC -DSHARED -c $< -o $@
$(objpfx)%.so: $(objpfx)%.os
	$(CC) -shared $< -Wl,--no-as-needed $(linked) $(LDLIBS-$(@F)) -o $@

$(addprefix $(objpfx),$(all-tests)): $(objpfx)%: $(objpfx)%.o
	$(CC) $(if $(filter $*,$(tests-static) $(xtests-static)),-static) $(if $($*-no-pie),-no-pie) \
		-Wl,--no-as-needed $(linked) -Wl,--as-needed $(support) $(LDLIBS-$*) -lm -o $@

# glibc names the modules that a test loads as prerequisites of its output.
$(objpfx)%.out: $(objpfx)%
	touch $@

# The files that need glibc's internals stay out, and so the tests that use them don't link.
libsupport.a: $(objpfx)support_test_main.o
	-$(MAKE) -k -f $(firstword $(MAKEFILE_LIST)) $(libsupport-routines:%=$(objpfx)%.o)
	$(AR) rcs $@ *.o

# A line for each test: its name, whether it is static, and its command.
list:
	@: $(foreach test,$(all-tests),$(info $(test) $(if $(filter $(test),$(tests-static) $(xtests-static)),static,dynamic) \
		env $($(test)-ENV) $(host-test-program-cmd) $($(test)-ARGS)))
