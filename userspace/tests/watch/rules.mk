# SPDX-License-Identifier: MIT

WATCH_SUBJECTS := main.c netlink.c access.c files.c formats.c top.c failures.c
WATCH_PROGRAMS := $(BUILD)/tests/watch $(BUILD)/tests/watch-delay

$(BUILD)/tests/watch: LOCAL_LIBS += -ljansson -lvterm
$(BUILD)/tests/watch: $(call objects,$(addprefix userspace/tests/watch/,$(WATCH_SUBJECTS)))
$(BUILD)/tests/watch-delay: $(call objects,userspace/tests/watch/delay.c)
$(WATCH_PROGRAMS): LOCAL_LIBS += -lcmocka -lmnl
$(WATCH_PROGRAMS): $(call objects,userspace/tests/watch/rig.c userspace/ctl/client.c) $(LIB_STATIC)
	$(link)
