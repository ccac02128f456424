# SPDX-License-Identifier: MIT

CTL_LIBRARIES := libelf libmnl jansson ncurses smartcols
CTL_OBJECTS := $(call objects,$(wildcard userspace/ctl/*.c))

# Without its libraries, the module and libtwheel are still worth building.
PROGRAMS += $(shell pkg-config --exists $(CTL_LIBRARIES) 2>/dev/null && \
	echo $(BUILD)/bin/twheelctl)

$(CTL_OBJECTS): LOCAL_CFLAGS += -Iuserspace/cli -Iuserspace/lib \
	$(shell pkg-config --cflags-only-I $(CTL_LIBRARIES))

$(BUILD)/bin/twheelctl: LOCAL_LIBS += $(shell pkg-config --libs $(CTL_LIBRARIES))
$(BUILD)/bin/twheelctl: $(CTL_OBJECTS) $(call objects,userspace/cli/cli.c)
	$(link)

# Dates go beyond 2038, in a 32-bit program too.
$(call objects,userspace/ctl/text.c): LOCAL_CFLAGS += -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64
