// SPDX-License-Identifier: MIT
/* twheelctl top on a pty, with a terminal emulator at the other end. */
#include <pty.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <vterm.h>

#include "rig.h"

#define LINES	24
#define COLUMNS 80

static struct {
	VTerm *emulator;
	int fd;
	pid_t child;
	char screen[LINES * (COLUMNS + 1) + 1];
} terminal;

static void start_top(const char *interval, bool ignore_hangup)
{
	struct winsize size = { .ws_row = LINES, .ws_col = COLUMNS };

	terminal.child = forkpty(&terminal.fd, NULL, NULL, &size);
	assert_true(terminal.child >= 0);
	if (!terminal.child) {
		setenv("TERM", "xterm", 1);
		signal(SIGHUP, ignore_hangup ? SIG_IGN : SIG_DFL);
		MUST(!execl(twheelctl_path, "twheelctl", "top", "--interval", interval, NULL));
	}
	terminal.emulator = vterm_new(LINES, COLUMNS);
	terminal.screen[0] = '\0';
	vterm_screen_enable_altscreen(vterm_obtain_screen(terminal.emulator), true);
	vterm_screen_reset(vterm_obtain_screen(terminal.emulator), true);
}

/* Return: false once the program has closed its end. */
static bool update_screen(void)
{
	struct pollfd output = { .fd = terminal.fd, .events = POLLIN };
	VTermRect all = {};
	char bytes[4096];
	ssize_t length;

	if (poll(&output, 1, 100) < 1)
		return true;
	length = read(terminal.fd, bytes, sizeof(bytes));
	if (length <= 0)
		return false;
	vterm_input_write(terminal.emulator, bytes, length);
	vterm_get_size(terminal.emulator, &all.end_row, &all.end_col);
	length = vterm_screen_get_text(vterm_obtain_screen(terminal.emulator), terminal.screen,
				       sizeof(terminal.screen) - 1, all);
	terminal.screen[length] = '\0';
	return true;
}

static void wait_for(const char *pattern)
{
	uint64_t give_up_ns = monotonic_ns() + 60 * SEC;

	while (!matches(terminal.screen, pattern) && monotonic_ns() < give_up_ns && update_screen())
		;
	assert_matches(terminal.screen, pattern);
}

static void press(char key)
{
	assert_int_equal(write(terminal.fd, &key, 1), 1);
}

static void expect_the_terminal_back(int status)
{
	struct termios modes;

	while (update_screen())
		;
	expect_child(terminal.child, status);
	assert_null(strstr(terminal.screen, "ARMED"));
	assert_int_equal(tcgetattr(terminal.fd, &modes), 0);
	assert_int_equal(modes.c_lflag & (ECHO | ICANON), ECHO | ICANON);
	close(terminal.fd);
	vterm_free(terminal.emulator);
}

static void top_finds_a_leak_and_a_stuck_reader(void **state)
{
	struct twheel *leaky = open_wheel("leaky");
	struct twheel *steady = open_wheel("steady");

	open_busy_wheel("stuck");
	arm_range(steady, 0, 2000);
	start_top("0.05", false);
	wait_for("^wheels: 3, armed 2.01k, due 1, .*by armed");
	wait_for("NAME *\n.* steady *\n.* stuck *\n.* leaky *$");

	arm_range(leaky, 0, 1500);
	press('g');
	wait_for("NAME *\n.* 1.5k +\\+1.5k .* leaky *$");
	press('D');
	wait_for("NAME *\n.* stuck *$");

	assert_int_equal(twheel_cancel_all(steady), 2000);
	wait_for(" 0 +-2k .* steady *$");
	close_wheel(leaky);
	wait_for("^wheels: 2,");
	press('q');
	expect_the_terminal_back(0);
}

static void top_shows_lateness_and_rates_of_the_last_interval_only(void **state)
{
	struct twheel *wheel = open_wheel("late");
	const char *pattern = " [1-9][0-9.]*k? +[<>][0-9.]+s .* late *$";

	start_top("0.2", false);
	wait_for(" 0 +- .* late *$");
	for (int tries = 0; tries < 600 && !matches(terminal.screen, pattern); tries++) {
		assert_int_equal(twheel_insert(wheel, 0, 0), 0);
		sleep_ns(SEC);
		read_records(wheel, 1, true);
		/* Only the next sample shows it, and the one after that wipes it out. */
		for (int looks = 0; looks < 10 && !matches(terminal.screen, pattern); looks++)
			assert_true(update_screen());
	}
	assert_matches(terminal.screen, pattern);
	wait_for(" 0 +- .* late *$");
	press('q');
	expect_the_terminal_back(0);
}

static void top_follows_a_resize_and_cleans_up_after_an_interrupt(void **state)
{
	open_wheel(AWKWARD_NAME);
	for (int i = 0; i < 2 * LINES; i++)
		open_wheel("filler");
	/* Only a key or a resize can redraw within this test. */
	start_top("3600", false);
	wait_for(" a\"'\\\\x1b\\[2J");
	wait_for("(filler *\n.*){19}filler");

	vterm_set_size(terminal.emulator, 5, 30);
	assert_int_equal(ioctl(terminal.fd, TIOCSWINSZ, &(struct winsize){ 5, 30, 0, 0 }), 0);
	wait_for("^wheels: 49, armed 0, due 0, me\nsort.*\n.*ARMED.*\n.*\n.*$");
	press('\003');
	/* ncurses puts the terminal back, and exits. */
	expect_the_terminal_back(1 << 8);
}

static void top_ends_when_its_terminal_goes(void **state)
{
	start_top("3600", true);
	wait_for("ARMED");
	close(terminal.fd);
	vterm_free(terminal.emulator);
	expect_child(terminal.child, 0);
}

static void top_prints_plain_tables_anywhere_else(void **state)
{
	open_busy_wheel("busy");
	assert_matches(twheelctl("top --count 2 --interval 0.01 --sort due"),
		       "^(wheels: 1, armed 6, .*by due\n.* GROWTH .*\n.* busy\n\n){2}$");
	assert_matches(twheelctl("top --count 0.003k --interval 10ms"),
		       "^(wheels: .*\n.*\n.* busy\n\n){3}$");
	assert_matches(twheelctl("top -n 2 -i 10msec --sort mem"),
		       "^(wheels: .*by memory\n.*\n.* busy\n\n){2}$");
}

static int mount_ptys(void **state)
{
	mkdir("/dev/pts", 0755);
	return mount("devpts", "/dev/pts", "devpts", 0, NULL);
}

int run_top_tests(void)
{
	const struct CMUnitTest top[] = {
		WATCH_TEST(top_finds_a_leak_and_a_stuck_reader),
		WATCH_TEST(top_shows_lateness_and_rates_of_the_last_interval_only),
		WATCH_TEST(top_follows_a_resize_and_cleans_up_after_an_interrupt),
		WATCH_TEST(top_ends_when_its_terminal_goes),
		WATCH_TEST(top_prints_plain_tables_anywhere_else),
	};

	return cmocka_run_group_tests(top, mount_ptys, NULL);
}
