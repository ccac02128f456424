// SPDX-License-Identifier: GPL-2.0-only
/*
 * twheel: any number of timers behind one descriptor and one hrtimer.
 *
 * This folder gives core/ a lock, a clock, memory and a file. To follow a timer,
 * read linux/twheel.h, then core/table.h, core/table.c, core/pass.c and core/delivery.c.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "alarm.h"
#include "balloon.h"
#include "fdinfo.h"
#include "instance.h"
#include "ioctl.h"
#include "journal.h"
#include "mmap.h"
#include "netlink.h"
#include "read.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

/* Words are exchanged whole, in memory that userspace exchanges them in too. */
static_assert(BITS_PER_LONG == 64, "twheel needs a 64-bit kernel");

static int tw_open(struct inode *inode, struct file *file)
{
	struct tw_instance *instance = tw_instance_open();

	if (IS_ERR(instance))
		return PTR_ERR(instance);
	file->private_data = instance;
	/* Lets io_uring poll, instead of blocking a worker in read(). */
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);
}

/* Runs for each descriptor that is closed, also by a waiter that dies. */
static int tw_flush(struct file *file, fl_owner_t owner)
{
	tw_alarm_signal_again(file->private_data);
	return 0;
}

static int tw_release(struct inode *inode, struct file *file)
{
	tw_journals_free(file->private_data);
	tw_instance_close(file->private_data);
	return 0;
}

/* private_data is a struct tw_instance. */
static const struct file_operations tw_operations = {
	.owner = THIS_MODULE,
	.open = tw_open,
	.flush = tw_flush,
	.release = tw_release,
	.read_iter = tw_read_iter,
	.poll = tw_poll,
	.unlocked_ioctl = tw_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = tw_mmap,
	.show_fdinfo = tw_show_fdinfo,
};

static struct miscdevice tw_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "twheel",
	.fops = &tw_operations,
};

/* The device comes last: once it can be opened, there is no going back. */
static int __init tw_init(void)
{
	int ret = tw_alarm_module_init();

	if (ret)
		return ret;
	tw_quota_module_init();
	ret = tw_balloon_module_init();
	if (ret)
		goto exit_alarm;
	ret = tw_netlink_register();
	if (ret)
		goto exit_balloon;
	ret = misc_register(&tw_device);
	if (ret)
		goto unregister_netlink;
	return 0;

unregister_netlink:
	tw_netlink_unregister();
exit_balloon:
	tw_balloon_module_exit();
exit_alarm:
	tw_alarm_module_exit();
	return ret;
}
module_init(tw_init);

static void __exit tw_exit(void)
{
	misc_deregister(&tw_device);
	tw_netlink_unregister();
	tw_balloon_module_exit();
	tw_alarm_module_exit();
}
module_exit(tw_exit);

MODULE_DESCRIPTION("A timing wheel behind /dev/twheel");
MODULE_LICENSE("GPL");
MODULE_VERSION("2.0.0");
