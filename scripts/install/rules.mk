# SPDX-License-Identifier: MIT

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

INSTALLED_ARCHIVE := $(BUILD)/install/libtwheel.a
TOOLS := $(BUILD)/bin/twheelctl $(BUILD)/bin/twheel-bench
# A tool is among the PROGRAMS only if its libraries are there.
INSTALLED := $(LIB_SHARED) $(INSTALLED_ARCHIVE) $(filter $(PROGRAMS),$(TOOLS))
LEFT_OUT := $(notdir $(filter-out $(PROGRAMS),$(TOOLS)))

# Objects made for link-time optimisation suit only the compiler that made them, and
# objcopy cannot change their names. The archive is then compiled afresh.
ARCHIVE_INPUTS = $(if $(filter -flto%,$(CC) $(ALL_CFLAGS)), \
	$(ALL_CFLAGS) $(LIB_CFLAGS) -fno-lto $(LIB_SOURCES),$(LIB_OBJECTS))

# One object, so that the library's inner names can be made local: a program
# that links it statically may well have a tw_wheel_init() of its own.
$(INSTALLED_ARCHIVE): $(LIB_OBJECTS)
	$(call announce,AR)
	$(Q)$(CC) -r -nostdlib -o $(@:.a=.o) $(ARCHIVE_INPUTS)
	$(Q)$(OBJCOPY) --wildcard --localize-symbol='tw_*' $(@:.a=.o)
	$(Q)rm -f $@ && $(AR) rcs $@ $(@:.a=.o)

PROGRAMS += $(INSTALLED_ARCHIVE)

# Through the environment, where a path needs no quoting.
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall: export PREFIX := $(PREFIX)
install: export LIBDIR := $(LIBDIR)

installed-programs: $(INSTALLED)

install: installed-programs ## copy to PREFIX (default /usr/local) and LIBDIR, under DESTDIR
	$(Q)scripts/install/install $(VERSION) $(LIB_SONAME) $(INSTALLED)
	$(if $(LEFT_OUT),@echo 'Left out for want of a library (see docs/installing.md): $(LEFT_OUT)')

uninstall: ## remove what make install put in PREFIX
	$(Q)scripts/install/uninstall

.PHONY: installed-programs install uninstall
