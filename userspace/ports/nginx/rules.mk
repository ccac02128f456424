# SPDX-License-Identifier: MIT
# nginx on twheel, and beside it the stock one that it is measured against.

NGINX_PORT := userspace/ports/nginx
NGINX_BUILD := $(BUILD)/ports/nginx
# For nginx's configure, in place of Debian's options.
NGINX_OPTIONS ?=

$(NGINX_BUILD)/settings: export NGINX_SETTINGS := $(CC) $(CFLAGS) $(NGINX_OPTIONS)
$(NGINX_BUILD)/settings: FORCE
	@mkdir -p $(@D); echo "$$NGINX_SETTINGS" | cmp -s - $@ || echo "$$NGINX_SETTINGS" >$@

# $(call nginx_configure,EDIT,CFLAGS,OPTIONS): from a fresh copy, to TREE/objs/Makefile.
define nginx_configure
$(call announce,CONFIG)
$(Q)$(if $(NGINX_OPTIONS),:,scripts/deps port-nginx-build)
$(Q)source=$$(scripts/source nginx trixie) && rm -rf $(nginx_tree) && cp -r "$$source" $(nginx_tree)
$(Q)$(1) $(nginx_tree)
$(Q)CC='$(CC)' CFLAGS='$(CFLAGS) $(2)' TWHEEL_LIBS=$(abspath $(LIB_STATIC)) \
	$(NGINX_PORT)/configure $(nginx_tree) $(if $(NGINX_OPTIONS),$(NGINX_OPTIONS),--debian) $(3)
endef
nginx_tree = $(@:/objs/Makefile=)

$(NGINX_BUILD)/stock/objs/Makefile: $(NGINX_BUILD)/settings $(NGINX_PORT)/configure
	$(call nginx_configure,:)

# nginx's Makefile does not know that every file includes our headers.
$(NGINX_BUILD)/twheel/objs/Makefile: $(NGINX_BUILD)/settings \
		$(addprefix $(NGINX_PORT)/,apply config configure) \
		$(wildcard userspace/include/*.h) uapi/linux/twheel.h
	$(call nginx_configure,$(NGINX_PORT)/apply,-I$(CURDIR)/uapi -I$(CURDIR)/userspace/include, \
		--add-module=$(CURDIR)/$(NGINX_PORT))

# Our variables, such as CFLAGS, would override its own; only the jobs are shared.
$(NGINX_BUILD)/%/objs/nginx: $(NGINX_BUILD)/%/objs/Makefile
	$(call announce,MAKE)
	$(Q)rm -f $@
	$(Q)$(MAKE) -s -C $(NGINX_BUILD)/$* -f objs/Makefile binary

$(NGINX_BUILD)/%/objs/nginx: MAKEOVERRIDES :=
$(NGINX_BUILD)/modules: MAKEOVERRIDES :=
$(NGINX_BUILD)/twheel/objs/nginx: $(LIB_STATIC) $(wildcard $(NGINX_PORT)/ngx_*)

# Modules hold a copy of the inline timer calls.
$(NGINX_BUILD)/modules: $(NGINX_BUILD)/twheel/objs/nginx
	$(call announce,MAKE)
	$(Q)$(MAKE) -s -C $(NGINX_BUILD)/twheel -f objs/Makefile modules
	$(Q)rm -rf $@ && mkdir $@ && find $(<D) -maxdepth 1 -name '*.so' -exec cp -t $@ {} +

$(NGINX_BUILD)/nginx: $(NGINX_BUILD)/twheel/objs/nginx
	$(Q)cp -f $< $@

# Only clang-tidy asks for these objects.
NGINX_OBJECTS := $(call objects,$(wildcard $(NGINX_PORT)/ngx_*.c))
$(NGINX_OBJECTS): $(NGINX_BUILD)/twheel/objs/Makefile
$(NGINX_OBJECTS): LOCAL_CFLAGS += -I$(NGINX_PORT) \
	$(addprefix -isystem $(NGINX_BUILD)/twheel/,objs src/core src/event src/event/quic \
		src/os/unix)

$(NGINX_BUILD)/timed-clients: $(call objects,$(NGINX_PORT)/timed-clients.c)
	$(link)

port-nginx: $(NGINX_BUILD)/nginx $(NGINX_BUILD)/modules ## Debian 13's nginx, with its timers on twheel

measure-nginx-needs: $(addprefix $(NGINX_BUILD)/,stock/objs/nginx twheel/objs/nginx timed-clients)

.PHONY: port-nginx measure-nginx-needs
