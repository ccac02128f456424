# SPDX-License-Identifier: MIT

$(BUILD)/tests/lateness: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/lateness: $(call objects,$(wildcard userspace/tests/lateness/*.c)) \
	$(call objects,userspace/bench/bad-day.c userspace/bench/failure.c) $(LIB_STATIC)
	$(link)
