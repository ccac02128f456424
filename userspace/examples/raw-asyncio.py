#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The device from asyncio, with no library. The layouts are in linux/twheel.h."""

import asyncio
import fcntl
import os
import struct
import time

# A request's id and time; the rest of it, and the result, start as zeroes.
INSERTION = struct.Struct("=QQ48x")
# id, deadline_ns, count, token
EXPIRY = struct.Struct("=QQQQ")
# _IOWR(0xD7, 0x02, struct twheel_insertion), as x86 and arm64 encode it.
IOC_INSERT = 3 << 30 | INSERTION.size << 16 | 0xD7 << 8 | 0x02
MSEC = 1_000_000


def read_due(fd: int, fired: asyncio.Queue[int]) -> None:
    try:
        records = os.read(fd, 64 * EXPIRY.size)
    except BlockingIOError:
        return  # Cancelled or moved since the descriptor turned readable.
    for timer_id, _deadline_ns, _count, _token in EXPIRY.iter_unpack(records):
        fired.put_nowait(timer_id)


async def main() -> None:
    fd = os.open("/dev/twheel", os.O_RDWR | os.O_NONBLOCK)
    fired: asyncio.Queue[int] = asyncio.Queue()
    asyncio.get_running_loop().add_reader(fd, read_due, fd, fired)

    start_ns = time.monotonic_ns()
    for timer_id in (1, 2, 3):
        deadline_ns = start_ns + timer_id * 100 * MSEC
        fcntl.ioctl(fd, IOC_INSERT, INSERTION.pack(timer_id, deadline_ns))
    for _ in range(3):
        timer_id = await fired.get()
        print(f"timer {timer_id} fired after {(time.monotonic_ns() - start_ns) // MSEC} ms")


asyncio.run(main())
