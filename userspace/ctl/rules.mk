# SPDX-License-Identifier: MIT

CTL_LIBRARIES := libmnl jansson ncurses smartcols
CTL_OBJECTS := $(call objects,$(wildcard userspace/ctl/*.c userspace/cli/*.c))

# Without its libraries, the module and libtwheel are still worth building.
PROGRAMS += $(shell pkg-config --exists $(CTL_LIBRARIES) && echo $(BUILD)/bin/twheelctl)
TEST_PROGRAMS += $(BUILD)/bin/twheelctl
TEST_PACKAGES += ctl

$(CTL_OBJECTS): LOCAL_CFLAGS += -Iuserspace/cli $(shell pkg-config --cflags-only-I $(CTL_LIBRARIES))

$(BUILD)/bin/twheelctl: LOCAL_LIBS += $(shell pkg-config --libs $(CTL_LIBRARIES))
$(BUILD)/bin/twheelctl: $(CTL_OBJECTS)
	$(link)
