/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TW_NETLINK_H
#define TW_NETLINK_H

int tw_netlink_register(void);
void tw_netlink_unregister(void);

#endif /* TW_NETLINK_H */
