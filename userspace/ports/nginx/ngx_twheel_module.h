/* SPDX-License-Identifier: MIT */
#ifndef NGX_TWHEEL_MODULE_H
#define NGX_TWHEEL_MODULE_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_event.h>

/* A wheel on the engine that @cycle is configured for, or NULL after saying why not. */
struct twheel *ngx_twheel_open(const volatile ngx_cycle_t *cycle, ngx_log_t *log);

#endif /* NGX_TWHEEL_MODULE_H */
