# SPDX-License-Identifier: MIT

BENCH := $(BUILD)/bin/twheel-bench

# A peer is built if its library is there. libev has no pkg-config file. It also
# exports some of libevent's symbols, and so must be linked after libevent.
installed = $(shell pkg-config --exists $(1) 2>/dev/null && echo $(2))
BENCH_OPTIONAL := io_uring libuv libevent libev
BENCH_FOUND := $(call installed,liburing,io_uring) $(call installed,libuv,libuv) \
	$(call installed,libevent_core,libevent) \
	$(shell $(CC) $(CPPFLAGS) -E -include ev.h -xc /dev/null >/dev/null 2>&1 && echo libev)
BENCH_LIBS_io_uring := -luring
BENCH_LIBS_libuv := -luv
BENCH_LIBS_libevent := -levent_core
BENCH_LIBS_libev := -lev
BENCH_LIBS := -ljansson -lm $(foreach peer,$(BENCH_FOUND),$(BENCH_LIBS_$(peer)))

BENCH_OBJECTS := $(call objects,$(filter-out \
	$(patsubst %,userspace/bench/peers/%.c,$(filter-out $(BENCH_FOUND),$(BENCH_OPTIONAL))), \
	$(wildcard $(addprefix userspace/bench/,*.c peers/*.c verdict/*.c workloads/*.c)) \
	userspace/cli/cli.c))

BENCH_FAULTY := $(BUILD)/tests/bench-faulty
BENCH_RIVALS := $(BUILD)/tests/bench-rivals

$(BENCH) $(BENCH_FAULTY) $(BENCH_RIVALS): LOCAL_LIBS += $(BENCH_LIBS)
$(BENCH) $(BENCH_FAULTY) $(BENCH_RIVALS): $(BENCH_OBJECTS) $(LIB_STATIC)
	$(link)

$(BENCH_FAULTY): $(call objects,userspace/tests/bench/faulty.c)

# Each rival is named after the Debian source package that it is compiled from. They
# have a program of their own, so that what is installed needs no network, and
# holds nobody else's code.
RIVAL_OBJECTS := $(call objects,$(wildcard userspace/bench/rivals/*.c))
RIVAL_PATHS_tor := src
RIVAL_PATHS_haproxy := . include
RIVAL_PATHS_nginx := src/core

$(BENCH_RIVALS): $(RIVAL_OBJECTS)
$(RIVAL_OBJECTS): LOCAL_CFLAGS += -fno-strict-aliasing \
	$(addprefix -isystem $(BUILD)/sources/$(*F)/,$(RIVAL_PATHS_$(*F)))
$(RIVAL_OBJECTS): $(BUILD)/obj/userspace/bench/rivals/%.o: | $(BUILD)/sources/%

$(BUILD)/sources/%:
	$(call announce,SOURCE)
	$(Q)dir=$$(scripts/source $*) && ln -sfn "$$dir" $@

$(BUILD)/tests/bench-parts: LOCAL_LIBS += $(BENCH_LIBS) -lcmocka
$(BUILD)/tests/bench-parts: $(call objects,userspace/tests/bench/parts.c) \
		$(filter-out %/main.o,$(BENCH_OBJECTS)) $(LIB_STATIC)
	$(link)

BENCH_SWEEPS := $(BUILD)/tests/bench-sweeps

$(BENCH_SWEEPS): $(call objects,userspace/bench/holds/sweeps.c userspace/bench/failure.c) $(LIB_STATIC)
	$(link)

BENCH_PREFORK := $(BUILD)/tests/bench-prefork

$(BENCH_PREFORK): LOCAL_LIBS += -ljansson
$(BENCH_PREFORK): $(call objects,$(wildcard $(addprefix userspace/bench/,prefork/*.c failure.c meter.c))) \
		$(LIB_STATIC)
	$(link)

PROGRAMS += $(call installed,jansson,$(BENCH))

# A second make, so that the peers are not looked for before they are installed.
bench: ## measure twheel and its peers: all, or the PARTS of scripts/bench --help
	$(Q)scripts/deps build vm ctl bench-base bench source
	$(Q)$(MAKE) -j$(shell nproc) $(BENCH) $(BENCH_RIVALS) $(BENCH_SWEEPS) $(BENCH_PREFORK) \
		$(BUILD)/bin/twheelctl
	$(Q)scripts/bench $(PARTS)

bench-docs: ## put the results of make bench into docs/performance.md and docs/plots
	$(Q)scripts/benchmark/report --docs docs $(BUILD)/bench

.PHONY: bench bench-docs
