// SPDX-License-Identifier: MIT
/* The timer_engine directive, and opening the wheel that it asks for. */
#include "ngx_twheel_module.h"

struct ngx_twheel_conf {
	/* enum twheel_engine */
	ngx_uint_t engine;
};

static ngx_conf_enum_t engines[] = {
	{ ngx_string("auto"), TWHEEL_ENGINE_DEVICE_IF_PRESENT },
	{ ngx_string("device"), TWHEEL_ENGINE_DEVICE },
	{ ngx_string("process"), TWHEEL_ENGINE_PROCESS },
	{},
};

static ngx_command_t commands[] = {
	{
		.name = ngx_string("timer_engine"),
		.type = NGX_MAIN_CONF | NGX_DIRECT_CONF | NGX_CONF_TAKE1,
		.set = ngx_conf_set_enum_slot,
		.offset = offsetof(struct ngx_twheel_conf, engine),
		.post = engines,
	},
	{},
};

static void *create_conf(ngx_cycle_t *cycle)
{
	struct ngx_twheel_conf *conf = ngx_palloc(cycle->pool, sizeof(*conf));

	if (conf)
		conf->engine = NGX_CONF_UNSET_UINT;
	return conf;
}

/* Try the engine now, so that nginx -t, a start or a reload fails, and not each worker. */
static char *init_conf(ngx_cycle_t *cycle, void *data)
{
	struct ngx_twheel_conf *conf = data;
	struct twheel *wheel;

	ngx_conf_init_uint_value(conf->engine, TWHEEL_ENGINE_DEVICE_IF_PRESENT);
	/* nginx -s must be able to stop a server whatever has become of the device. */
	if (ngx_process == NGX_PROCESS_SIGNALLER)
		return NGX_CONF_OK;
	wheel = ngx_twheel_open(cycle, cycle->log);
	if (!wheel)
		return NGX_CONF_ERROR;
	twheel_close(wheel);
	return NGX_CONF_OK;
}

static ngx_core_module_t context = {
	.name = ngx_string("twheel"),
	.create_conf = create_conf,
	.init_conf = init_conf,
};

ngx_module_t ngx_twheel_module = {
	NGX_MODULE_V1,
	.ctx = &context,
	.commands = commands,
	.type = NGX_CORE_MODULE,
};

struct twheel *ngx_twheel_open(const volatile ngx_cycle_t *cycle, ngx_log_t *log)
{
	const struct ngx_twheel_conf *conf = (void *)cycle->conf_ctx[ngx_twheel_module.index];
	/* nginx promises no order within a millisecond, and its thread pools touch no timer. */
	const struct twheel_options options = {
		.engine = conf->engine,
		.flags = TWHEEL_SETUP_ANY_ORDER | TWHEEL_SETUP_ONE_THREAD,
		.name = "nginx",
	};
	struct twheel *wheel;
	int error = twheel_open(&wheel, &options);

	if (!error)
		return wheel;
	ngx_log_error(NGX_LOG_EMERG, log, 0, "timer_engine: %s", twheel_open_error(error));
	return NULL;
}
