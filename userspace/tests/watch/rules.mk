# SPDX-License-Identifier: MIT

WATCH_SUBJECTS := main.c netlink.c access.c files.c formats.c top.c failures.c
WATCH_PROGRAMS := $(BUILD)/tests/watch $(BUILD)/tests/watch-delay $(BUILD)/tests/watch-groups

$(BUILD)/tests/watch: LOCAL_LIBS += -ljansson -lvterm
$(BUILD)/tests/watch: $(call objects,$(addprefix userspace/tests/watch/,$(WATCH_SUBJECTS)))
$(BUILD)/tests/watch-delay: $(call objects,userspace/tests/watch/delay.c)
$(BUILD)/tests/watch-groups: LOCAL_LIBS += -ljansson
$(BUILD)/tests/watch-groups: $(call objects,userspace/tests/watch/groups.c)
$(WATCH_PROGRAMS): LOCAL_LIBS += -lcmocka -lmnl
$(WATCH_PROGRAMS): $(call objects,userspace/tests/watch/rig.c userspace/ctl/client.c) $(LIB_STATIC)
	$(link)

# It damages the library's own structures.
$(call objects,userspace/tests/watch/groups.c): LOCAL_CFLAGS += -Iuserspace/lib

$(BUILD)/tests/watch-numbers: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/watch-numbers: $(call objects,userspace/tests/watch/numbers.c userspace/cli/cli.c)
	$(link)

$(BUILD)/tests/leaker: private LOCAL_LIBS += -L$(BUILD)/lib -ltwheel
$(BUILD)/tests/leaker: $(call objects,userspace/tests/watch/leaker.c) $(LIB_SHARED)
	$(link)

$(BUILD)/tests/leaker-static: private LOCAL_LDFLAGS += -static
$(BUILD)/tests/leaker-static: $(call objects,userspace/tests/watch/leaker.c) $(LIB_STATIC)
	$(link)
