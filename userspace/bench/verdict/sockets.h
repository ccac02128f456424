/* SPDX-License-Identifier: MIT */
/* TCP connections over loopback, with both ends in this process. Every run inherits them. */
#ifndef BENCH_SOCKETS_H
#define BENCH_SOCKETS_H

#include "../bench.h"

/* Open more, until there are @count. */
void sockets_open(uint32_t count);
int sockets_server_end(uint32_t index);

/* The client takes the replies that it has had, and sends a request. */
void sockets_ask(uint32_t index, bool last);
/* The server reads a request and replies. Return: whether it was the client's last. */
bool sockets_answer(uint32_t index);

#endif /* BENCH_SOCKETS_H */
