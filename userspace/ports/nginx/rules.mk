# SPDX-License-Identifier: MIT
# nginx on twheel, and beside it the stock one that it is measured against.

NGINX_PORT := userspace/ports/nginx
NGINX_BUILD := $(BUILD)/ports/nginx
# For nginx's configure. These need no other library, and build quickly.
NGINX_OPTIONS ?= --without-pcre $(patsubst %,--without-http_%_module,rewrite gzip ssi charset \
	userid auth_basic autoindex geo map split_clients referer mirror browser fastcgi uwsgi \
	scgi grpc memcached)

$(NGINX_BUILD)/settings: export NGINX_SETTINGS := $(CC) $(CFLAGS) $(NGINX_OPTIONS)
$(NGINX_BUILD)/settings: FORCE
	@mkdir -p $(@D); echo "$$NGINX_SETTINGS" | cmp -s - $@ || echo "$$NGINX_SETTINGS" >$@

# $(call nginx_configure,EDIT,CFLAGS,OPTIONS): from a fresh copy, to TREE/objs/Makefile.
define nginx_configure
$(call announce,CONFIG)
$(Q)source=$$(scripts/source nginx) && rm -rf $(nginx_tree) && cp -r "$$source" $(nginx_tree)
$(Q)$(1) $(nginx_tree)
$(Q)cd $(nginx_tree) && CFLAGS= TWHEEL_LIBS=$(abspath $(LIB_STATIC)) ./configure \
	--with-cc='$(CC)' --with-cc-opt='$(CFLAGS) $(2)' --with-ld-opt='$(CFLAGS)' \
	$(NGINX_OPTIONS) $(3) >configure.log || { tail configure.log >&2; exit 1; }
endef
nginx_tree = $(@:/objs/Makefile=)

$(NGINX_BUILD)/stock/objs/Makefile: $(NGINX_BUILD)/settings
	$(call nginx_configure,:)

# nginx's Makefile does not know that every file includes our headers.
$(NGINX_BUILD)/twheel/objs/Makefile: $(NGINX_BUILD)/settings $(NGINX_PORT)/apply \
		$(NGINX_PORT)/config $(wildcard userspace/include/*.h) uapi/linux/twheel.h
	$(call nginx_configure,$(NGINX_PORT)/apply,-I$(CURDIR)/uapi -I$(CURDIR)/userspace/include, \
		--add-module=$(CURDIR)/$(NGINX_PORT))

# Our variables, such as CFLAGS, would override its own; only the jobs are shared.
$(NGINX_BUILD)/%/objs/nginx: $(NGINX_BUILD)/%/objs/Makefile
	$(call announce,MAKE)
	$(Q)rm -f $@
	$(Q)$(MAKE) -s -C $(NGINX_BUILD)/$* -f objs/Makefile binary

$(NGINX_BUILD)/%/objs/nginx: MAKEOVERRIDES :=
$(NGINX_BUILD)/twheel/objs/nginx: $(LIB_STATIC) $(wildcard $(NGINX_PORT)/ngx_*)

$(NGINX_BUILD)/nginx: $(NGINX_BUILD)/twheel/objs/nginx
	$(Q)cp -f $< $@

# Only clang-tidy asks for these objects.
NGINX_OBJECTS := $(call objects,$(wildcard $(NGINX_PORT)/ngx_*.c))
$(NGINX_OBJECTS): $(NGINX_BUILD)/twheel/objs/Makefile
$(NGINX_OBJECTS): LOCAL_CFLAGS += -I$(NGINX_PORT) \
	$(addprefix -isystem $(NGINX_BUILD)/twheel/,objs src/core src/event src/os/unix)

$(NGINX_BUILD)/timed-clients: $(call objects,$(NGINX_PORT)/timed-clients.c)
	$(link)

port-nginx: $(NGINX_BUILD)/nginx ## nginx from Debian's sources, with its timers on twheel

measure-nginx-needs: $(addprefix $(NGINX_BUILD)/,stock/objs/nginx twheel/objs/nginx timed-clients)

.PHONY: port-nginx measure-nginx-needs
