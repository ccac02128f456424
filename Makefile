# SPDX-License-Identifier: MIT
# Each directory describes its own programs in a rules.mk.
# Everything that is built goes under $(BUILD).

BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g
export BUILD

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# Built by plain make.
PROGRAMS :=
# "make module-NAME" builds the module for one of these of scripts/kernel.
KERNELS := 6.1 6.12 rt debug newest arm64

# A variant is this Makefile again, with other settings, in $(BUILD)/NAME.
# A suite that needs asan/tests/wheel has make test build tests/wheel in that way.
VARIANTS := asan tsan lto clang musl i386 arm64
asan_SETTINGS := CPPFLAGS=-DTWHEEL_DEBUG \
	CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all'
tsan_SETTINGS := CFLAGS='-O1 -g -fsanitize=thread'
lto_SETTINGS := CC=gcc CFLAGS='-O2 -flto'
clang_SETTINGS := CC=clang
musl_SETTINGS := CC=musl-gcc
i386_SETTINGS := CC=i686-linux-gnu-gcc AR=i686-linux-gnu-ar LDFLAGS=-static
arm64_SETTINGS := CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar

# CFLAGS, CPPFLAGS, LDFLAGS and LDLIBS are the user's. A fragment adds to
# LOCAL_CFLAGS for its objects, and to LOCAL_LDFLAGS and LOCAL_LIBS for its
# programs.
WARNINGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wundef -Wformat=2 -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes
BASE_CFLAGS := -std=gnu11 -D_GNU_SOURCE -Iuapi -Imodule -Iuserspace/include -pthread $(WARNINGS)
ALL_CFLAGS = $(BASE_CFLAGS) $(if $(WERROR),-Werror) $(LOCAL_CFLAGS) $(CPPFLAGS) $(CFLAGS)
COMPILE = $(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

Q := $(if $(V),,@)
# $(call announce,VERB) starts a recipe: it names the target and makes its directory.
announce = @$(if $(V),,printf '  %-7s %s\n' $(1) $@;) mkdir -p $(@D)

# $(call objects,SOURCES)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

define link
$(call announce,LINK)
$(Q)$(CC) -pthread $(CFLAGS) $(LOCAL_LDFLAGS) $(LDFLAGS) -o $@ \
	$(filter %.o,$^) $(filter %.a,$^) $(LOCAL_LIBS) $(LDLIBS)
endef

# Objects are compiled again when the settings change, and for WERROR=1 if any
# was compiled without it.
SETTINGS_STAMP := $(BUILD)/obj/settings
WERROR_STAMP := $(BUILD)/obj/werror

$(SETTINGS_STAMP): export SETTINGS := $(CC) $(BASE_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
$(SETTINGS_STAMP): FORCE
	@mkdir -p $(@D); echo "$$SETTINGS" | cmp -s - $@ || echo "$$SETTINGS" >$@

$(WERROR_STAMP): FORCE
	@mkdir -p $(@D); test -e $@ || touch $@

$(BUILD)/obj/%.o: %.c $(SETTINGS_STAMP) $(if $(WERROR),$(WERROR_STAMP))
	$(call announce,CC) $(if $(WERROR),,; rm -f $(WERROR_STAMP))
	$(Q)$(COMPILE)

# The library first: the others link against it.
FRAGMENTS := $(wildcard userspace/*/rules.mk scripts/*/rules.mk)
include $(filter userspace/lib/%,$(FRAGMENTS)) $(filter-out userspace/lib/%,$(FRAGMENTS))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

all: programs module ## the library, the tools, and the module for KDIR or the running kernel

programs: $(LIB_STATIC) $(LIB_SHARED) $(PROGRAMS) ## the same without the module

module:
ifeq ($(wildcard $(KDIR)/Makefile),)
	@echo 'The module was not built: there are no kernel headers in $(KDIR).'
	@echo 'Install linux-headers-$(shell uname -r), or set KDIR. "make demo" needs neither.'
else
	@printf '  %-7s %s\n' MODULE $(BUILD)/twheel.ko
	$(Q)scripts/kbuild $(KDIR) $(BUILD)/module/host \
		$(foreach name,ARCH CROSS_COMPILE LLVM,$(if $($(name)),$(name)=$($(name))))
	$(Q)cp -p $(BUILD)/module/host/twheel.ko $(BUILD)/twheel.ko
endif

TIER = $(if $(SUITES),all,quick)
SELECTION = $(TIER) $(foreach pattern,$(SUITES),'$(pattern)')
# $(call asked_for,KEY): the words that the chosen suites' headers have for it.
asked_for = $$(scripts/testing/suites $(1) $(SELECTION) | cut -sd' ' -f2- | xargs)

test: ## install and build what they need, then run the quick suites, or any that match SUITES
test-all: ## the same for every suite; the first run compiles a debug kernel
test-all: TIER = all

# A second make, so that pkg-config is not asked before the packages are there.
test test-all:
	$(Q)scripts/testing/suites file $(SELECTION) >/dev/null
	$(Q)scripts/deps build vm test $(call asked_for,packages)
	$(Q)$(MAKE) -j$(shell nproc) WERROR=1 test-needs NEEDS="$(call asked_for,needs)"
	$(Q)scripts/test --tier $(SELECTION)

# A need with a slash is a file under $(BUILD), and any other is a target.
need_target = $(or $(filter variant-$(firstword $(subst /, ,$(1))),$(VARIANTS:%=variant-%)), \
	$(if $(findstring /,$(1)),$(BUILD)/$(1),$(1)))

test-needs: $(foreach need,$(NEEDS),$(call need_target,$(need)))
	@:

$(KERNELS:%=module-%): module-%:
	@printf '  %-7s %s\n' MODULE $(BUILD)/module/$*/twheel.ko
	$(Q)scripts/module $* >/dev/null

$(VARIANTS:%=variant-%): variant-%:
	$(Q)$(MAKE) BUILD=$(BUILD)/$* $($*_SETTINGS) VARIANT=$* test-needs \
		NEEDS='$(patsubst $*/%,%,$(filter $*/%,$(NEEDS)))'

# clang-tidy reads the headers of the libraries that the programs use.
lint: ## check style and run the static analysers, on everything or on FILES
	$(Q)scripts/deps build lint tools examples
	$(Q)scripts/lint $(FILES)

format: ## lay out the C and C++ sources, all or FILES, as lint wants them
	$(Q)scripts/lint --format $(FILES)

clean: ## remove what was built; the cache of kernels stays
	$(Q)rm -rf $(BUILD)

help: ## this list
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "make %-10s %s\n", $$1, $$2 }' \
		$(filter-out %.d,$(MAKEFILE_LIST))
	@echo 'Variables: BUILD, KDIR, CC, CFLAGS, CXX, CXXFLAGS, CPPFLAGS, LDFLAGS, WERROR=1, V=1'

.PHONY: all programs module test test-all test-needs lint format clean help FORCE \
	$(KERNELS:%=module-%) $(VARIANTS:%=variant-%)
