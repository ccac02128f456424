# SPDX-License-Identifier: MIT

$(BUILD)/tests/lateness: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/lateness: $(call objects,userspace/tests/lateness/main.c userspace/bench/bad-day.c) \
	$(call objects,userspace/bench/failure.c) $(LIB_STATIC)
	$(link)
