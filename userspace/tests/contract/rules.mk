# SPDX-License-Identifier: MIT

CONTRACT_OBJECTS := $(call objects,$(wildcard userspace/tests/contract/*.c))

$(BUILD)/tests/contract $(BUILD)/tests/contract-shared: private LOCAL_LIBS += -lcmocka -luring
$(BUILD)/tests/contract: $(CONTRACT_OBJECTS) $(LIB_STATIC)
	$(link)

$(BUILD)/tests/contract-shared: private LOCAL_LIBS += $(LIB_SHARED)
$(BUILD)/tests/contract-shared: $(CONTRACT_OBJECTS) $(LIB_SHARED)
	$(link)

# Debian has no static cmocka. So the 32-bit program is dynamic, on the cross
# compiler's libc and on libraries that are unpacked instead of installed.
ifeq ($(VARIANT),i386)
I386_LIBC := /usr/i686-linux-gnu/lib
I386_LIBS := $(shell scripts/guest/unpack i386-test $$(sed 's/\#.*//' scripts/packages/i386-unpacked))
I386_LIBS := $(I386_LIBS)/usr/lib/i386-linux-gnu
$(BUILD)/tests/contract: private override LDFLAGS := -L$(I386_LIBS) \
	-Wl,--dynamic-linker,$(I386_LIBC)/ld-linux.so.2,-rpath,$(I386_LIBC):$(I386_LIBS)
endif

# Likewise for arm64, where scripts/vm brings the libc.
ifeq ($(VARIANT),arm64)
ARM64_LIBS := $(shell scripts/guest/unpack arm64-test $$(sed 's/\#.*//' scripts/packages/arm64-unpacked))
ARM64_LIBS := $(ARM64_LIBS)/usr/lib/aarch64-linux-gnu
$(BUILD)/tests/%: private override LDFLAGS += -L$(ARM64_LIBS) -Wl,-rpath,$(ARM64_LIBS)
endif
