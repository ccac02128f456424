# SPDX-License-Identifier: MIT

$(BUILD)/tests/jammed: private LOCAL_LIBS += -lcmocka
$(BUILD)/tests/jammed: $(call objects,userspace/tests/exchange/jammed.c) $(LIB_STATIC)
	$(link)

# The headers' checksum is among the flags, as scripts/kbuild does not watch them.
module-unlucky:
	@printf '  %-7s %s\n' MODULE $(BUILD)/module/unlucky/twheel.ko
	$(Q)scripts/kbuild "$$(scripts/kernel 6.12)/build" $(BUILD)/module/unlucky \
		KCFLAGS="-Werror -include $(CURDIR)/userspace/tests/exchange/unlucky.h \
			-DUNLUCKY=$$(cat userspace/tests/exchange/*.h | cksum | cut -d' ' -f1)"

.PHONY: module-unlucky
