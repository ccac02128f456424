# SPDX-License-Identifier: MIT

VERSION := $(shell sed -n 's/^.define TWHEEL_VERSION "\(.*\)"/\1/p' userspace/include/twheel.h)
LIB_SONAME := libtwheel.so.1
LIB_STATIC := $(BUILD)/lib/libtwheel.a
LIB_SHARED := $(BUILD)/lib/$(LIB_SONAME).$(VERSION)

CORE_SOURCES := $(wildcard module/core/*.c)
LIB_SOURCES := $(wildcard userspace/lib/*.c userspace/lib/engine/*.c) $(CORE_SOURCES)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
LIB_SHARED_OBJECTS := $(call objects,$(wildcard userspace/lib/shared/*.c))

# The core is written for the kernel's rules of aliasing. Its links are pairs of
# 32-bit stores, which cost more as vectors.
LIB_CFLAGS := -Iuserspace/lib -fPIC -fno-semantic-interposition -fno-strict-aliasing \
	-fno-tree-slp-vectorize
# A 32-bit library too has to read a wall clock after 2038. No time_t is in its interface.
LIB_CFLAGS += -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64
# glibc defines this anew. Elsewhere the kernel's headers would make it a plain inline.
LIB_CFLAGS += '-D__always_inline=__inline__ __attribute__((__always_inline__))'
# A callback may throw, or end its thread, and the library then has to tidy up.
# But the wrapper musl-gcc has no C++, and its unwinder is glibc's, which does not link.
LIB_CFLAGS += $(if $(filter musl-gcc,$(notdir $(CC))),,-fexceptions)
$(LIB_OBJECTS) $(LIB_SHARED_OBJECTS): LOCAL_CFLAGS += $(LIB_CFLAGS)

$(LIB_STATIC): $(LIB_OBJECTS)
	$(call announce,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(LIB_SHARED): LOCAL_LDFLAGS += -shared -Wl,-soname,$(LIB_SONAME),-z,defs \
	-Wl,--version-script,userspace/lib/libtwheel.map,-Bsymbolic-functions
$(LIB_SHARED): $(LIB_OBJECTS) $(LIB_SHARED_OBJECTS) userspace/lib/libtwheel.map
	$(link)
	$(Q)ln -sf $(@F) $(@D)/$(LIB_SONAME) && ln -sf $(LIB_SONAME) $(@D)/libtwheel.so
