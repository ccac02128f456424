# SPDX-License-Identifier: MIT

$(BUILD)/tests/misbehaving: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/misbehaving: $(call objects,$(wildcard userspace/tests/misbehaving/*.c)) $(LIB_STATIC)
	$(link)
