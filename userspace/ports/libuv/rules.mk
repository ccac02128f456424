# SPDX-License-Identifier: MIT

UV_PORT := userspace/ports/libuv
UV_BUILD := $(BUILD)/ports/libuv
UV_TREE := $(UV_BUILD)/source
UV_LIBRARY := $(UV_BUILD)/lib/libuv.so.1
# The same release without the port, to compare with. Debian 12 cannot run 13's binary.
UV_STOCK := $(UV_BUILD)/stock/libuv.so.1
UV_STOCK_TREE := $(UV_BUILD)/stock/source

# What libuv builds on Linux: the files that both libraries share, and those that we edit.
UV_COMMON := $(patsubst %,$(UV_BUILD)/obj/src/%.o,fs-poll idna inet random strscpy strtok \
	thread-common threadpool uv-common uv-data-getter-setters version $(addprefix unix/,async \
	dl fs getaddrinfo getnameinfo loop-watcher pipe poll process procfs-exepath proctitle \
	random-devurandom random-getrandom random-sysctl-linux signal stream tcp thread tty udp))
UV_EDITED := $(addprefix unix/,core linux loop)
UV_THEIRS := $(UV_COMMON) $(UV_EDITED:%=$(UV_BUILD)/obj/src/%.o)
UV_UNEDITED := $(patsubst %,$(UV_BUILD)/stock/obj/src/%.o,timer $(UV_EDITED))
UV_OURS := $(call objects,$(addprefix $(UV_PORT)/,engine.c queue.c schedule.c timer.c))

UV_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -isystem $(UV_TREE)/include \
	-isystem $(UV_TREE)/src
# Hardened as Debian's is.
UV_CFLAGS := -fPIC -fvisibility=hidden -fno-strict-aliasing -fstack-protector-strong \
	-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2

$(UV_TREE)/.edited: $(UV_PORT)/edit
	$(call announce,SOURCE)
	$(Q)mkdir -p $(dir $(UV_STOCK_TREE)) && from=$$(scripts/source libuv1 trixie) && \
		ln -sfn "$$from" $(UV_STOCK_TREE)
	$(Q)rm -rf $(UV_TREE) && cp -RH $(UV_STOCK_TREE) $(UV_TREE)
	$(Q)$(UV_PORT)/edit $(UV_TREE) && touch $@

# $(call uv_compile,TREE)
define uv_compile
$(call announce,CC)
$(Q)$(CC) -std=gnu11 -pthread -Werror=implicit-function-declaration -iquote $(UV_PORT) \
	$(UV_CPPFLAGS) $(UV_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $(1)/$*.c
endef

$(UV_THEIRS): $(UV_BUILD)/obj/%.o: $(UV_TREE)/.edited $(UV_PORT)/hooks.h $(SETTINGS_STAMP)
	$(call uv_compile,$(UV_TREE))

$(UV_UNEDITED): $(UV_BUILD)/stock/obj/%.o: $(UV_TREE)/.edited $(SETTINGS_STAMP)
	$(call uv_compile,$(UV_STOCK_TREE))

$(UV_OURS): private LOCAL_CFLAGS += $(UV_CPPFLAGS) $(UV_CFLAGS)
$(UV_OURS): $(UV_TREE)/.edited

# libtwheel goes inside, unexported: the file stands alone, and a program may have its own.
$(UV_LIBRARY) $(UV_STOCK): private LOCAL_LDFLAGS += -shared \
	-Wl,-soname,libuv.so.1,--exclude-libs,ALL -Wl,-z,defs,-z,relro,-z,now
$(UV_LIBRARY): $(UV_THEIRS) $(UV_OURS) $(LIB_SHARED_OBJECTS) $(LIB_STATIC)
	$(link)

$(UV_STOCK): $(UV_COMMON) $(UV_UNEDITED)
	$(link)

port-libuv: $(UV_LIBRARY) ## Debian 13's libuv.so.1, with its timers on twheel

# Against the system's libuv, so that one program measures both.
$(call objects,$(UV_PORT)/cost.c): private LOCAL_CFLAGS += -Iuserspace/bench
$(UV_BUILD)/cost: private LOCAL_LIBS += -luv
$(UV_BUILD)/cost: $(call objects,$(UV_PORT)/cost.c userspace/bench/meter.c userspace/bench/failure.c)
	$(link)

.PHONY: port-libuv
