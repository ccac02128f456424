# SPDX-License-Identifier: MIT

$(BUILD)/tests/faults: LOCAL_LIBS += -lcmocka
$(BUILD)/tests/faults: $(call objects,$(wildcard userspace/tests/faults/*.c)) $(LIB_STATIC)
	$(link)

# Built in a copy, as kbuild writes beside the source. After module-debug, which makes the kernel.
PLANTED := $(BUILD)/tests/planted/leak.ko

$(PLANTED): $(wildcard userspace/tests/faults/planted/*.c) FORCE | module-debug
	$(call announce,MODULE)
	$(Q)cp -p $(filter %.c,$^) $(@D) && echo 'obj-m := leak.o freed.o' >$(@D)/Kbuild
	$(Q)env -i PATH="$$PATH" make -s -C "$$(scripts/kernel debug)/build" M=$(abspath $(@D)) modules
