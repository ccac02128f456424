# SPDX-License-Identifier: MIT
# Debian's musl-gcc sees no headers but musl's, and has no other libraries. So the variant
# borrows the kernel's headers and liburing, which needs next to no libc, and compiles cmocka.

ifeq ($(VARIANT),musl)
MUSL_EXTRAS := $(BUILD)/extras
HOST_TRIPLET := $(shell gcc -print-multiarch)
BASE_CFLAGS += -isystem $(MUSL_EXTRAS)

$(MUSL_EXTRAS)/libcmocka.a:
	$(call announce,AR)
	$(Q)ln -sft $(@D) /usr/lib/$(HOST_TRIPLET)/liburing.a \
		$(addprefix /usr/include/,linux asm-generic $(HOST_TRIPLET)/asm liburing liburing.h)
	$(Q)from=$$(scripts/source cmocka) && ln -sft $(@D) "$$from/include/cmocka.h" && \
		$(CC) -O2 -w -I"$$from/include" -c -o $(@:.a=.o) "$$from/src/cmocka.c" \
		$(addprefix -DHAVE_,INTTYPES_H SIGNAL_H STRINGS_H SIGLONGJMP STRSIGNAL GCC_THREAD_LOCAL_STORAGE)
	$(Q)$(AR) rcs $@ $(@:.a=.o)

# Every object waits for the stamp.
$(SETTINGS_STAMP): | $(MUSL_EXTRAS)/libcmocka.a
$(BUILD)/tests/%: private override LDFLAGS += -L$(MUSL_EXTRAS)
$(BUILD)/tests/contract: private LOCAL_LDFLAGS += -static
endif
