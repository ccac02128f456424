# SPDX-License-Identifier: MIT
# These programs are built against a stock libuv, and meet the port only when they are loaded.

UV_TESTS := userspace/tests/port-libuv

$(BUILD)/tests/libuv-order: private LOCAL_LIBS += -luv
$(BUILD)/tests/libuv-order: $(call objects,$(UV_TESTS)/order.c $(UV_TESTS)/clock.c)
	$(link)

$(BUILD)/tests/libuv-labels: private LOCAL_LIBS += -luv
$(BUILD)/tests/libuv-labels: $(call objects,$(UV_TESTS)/labels.c)
	$(link)

# libuv's own runner, unchanged. It needs a library of its own release.
$(BUILD)/tests/libuv-own: $(BUILD)/ports/libuv/source/.edited \
		| $(BUILD)/ports/libuv/stock/libuv.so.1
	$(call announce,CC)
	$(Q)$(CC) -w -pthread -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(<D)/include -o $@ \
		$(addprefix $(<D)/test/,run-tests.c runner.c runner-unix.c *-server.c test-*.c) \
		$| -lutil -lm
