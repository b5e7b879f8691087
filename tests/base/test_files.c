#include "support/unit.h"

#include "base/os/files.h"
#include "base/os/sudo.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>

#define NOBODY 65534

static int enter_new_folder(void **state)
{
	char *path = *state = xstrdup("/tmp/tracelight-files-XXXXXX");
	umask(022);
	sudo_user_set((struct sudo_user){ 0 });
	return mkdtemp(path) && chmod(path, 0755) == 0 ? chdir(path) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

static int remove_folder(void **state)
{
	AUTO_FREE char *path = *state;
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static struct stat status_of(const char *path)
{
	struct stat status;
	assert_int_equal(lstat(path, &status), 0);
	return status;
}

static void assert_holds(const char *path, const char *want)
{
	AUTO_TEXT struct text text = { 0 };
	assert_ok(text_read_file(&text, path, 100));
	assert_string_equal(text.bytes, want);
}

static int count_entries(const char *path)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, NULL);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count - 2;
}

static void new_things_are_private_under_any_umask(void **state)
{
	(void)state;
	static const mode_t masks[] = { 0, 022, 0277, 0777 };
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		umask(masks[i]);
		assert_ok(make_folders("a/b/", 0));
		assert_ok(write_whole_file(AT_FDCWD, "a/b/whole", "x", false));
		close(private_open(AT_FDCWD, "a/log", O_WRONLY | O_CREAT));
		assert_int_equal(status_of("a/b").st_mode, S_IFDIR | 0700);
		assert_int_equal(status_of("a/b/whole").st_mode, S_IFREG | 0600);
		assert_int_equal(status_of("a/log").st_mode, S_IFREG | 0600);
		assert_int_equal(nftw("a", remove_entry, 8, FTW_DEPTH), 0);
	}
	umask(027);
	assert_ok(write_whole_bytes(AT_FDCWD, "plain", "x", 1, FILE_UMASK));
	assert_int_equal(status_of("plain").st_mode, S_IFREG | 0640);
}

static void a_file_is_replaced_whole_through_its_link(void **state)
{
	(void)state;
	assert_ok(write_whole_file(AT_FDCWD, "file", "old", false));
	assert_fails_with(write_whole_file(AT_FDCWD, "file", "new", false), "File exists");
	uid_t owner = geteuid() ?: NOBODY;
	assert_int_equal(chown("file", owner, -1) | chmod("file", 0754) | symlink("file", "link"),
			 0);

	for (int commits = 0; commits < 2; commits++) {
		AUTO(draft_free) struct draft *draft = NULL;
		assert_ok(draft_open(AT_FDCWD, "link", FILE_REPLACE, &draft));
		assert_true(write_all(draft_fd(draft), "new", 3));
		assert_holds("file", "old");
		if (commits)
			assert_ok(draft_commit(draft));
	}
	assert_holds("file", "new");
	assert_true(S_ISLNK(status_of("link").st_mode));
	assert_int_equal(status_of("file").st_mode, S_IFREG | 0754);
	assert_int_equal(status_of("file").st_uid, owner);
	assert_int_equal(count_entries("."), 2);

	assert_int_equal(symlink("loop", "loop"), 0);
	assert_fails_with(write_whole_file(AT_FDCWD, "loop", "", true), "Too many levels");
	assert_fails_with(write_whole_file(AT_FDCWD, ".", "", true), "Is a directory");
}

static void pipes_and_devices_are_written_to(void **state)
{
	(void)state;
	int ends[2];
	char got[4] = "";
	assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
	AUTO_FREE char *path = xasprintf("/dev/fd/%d", ends[1]);
	assert_ok(write_whole_file(AT_FDCWD, path, "abc", true));
	assert_int_equal(read(ends[0], got, 3), 3);
	assert_string_equal(got, "abc");
	assert_fails_with(write_whole_file(AT_FDCWD, "/dev/full", "abc", true), "No space left");
}

static void under_sudo_outputs_are_the_users_and_their_links_give_them_nothing(void **state)
{
	(void)state;
	if (geteuid() != 0)
		skip(); // only root has another user's files to make
	assert_ok(make_folders("roots", 0));
	assert_ok(write_whole_file(AT_FDCWD, "roots/file", "old", false));
	sudo_user_set((struct sudo_user){ NOBODY, NOBODY });
	assert_ok(make_folders("state", 0));
	assert_ok(make_folders("trace/ust", FILE_OUTPUT));
	assert_ok(make_folders("roots/trace", FILE_OUTPUT));
	close(private_open(AT_FDCWD, "roots/trace/stream", O_WRONLY | O_CREAT));
	assert_ok(write_whole_file(AT_FDCWD, "trace/ust/metadata", "", false));
	assert_int_equal(status_of("state").st_uid, 0);
	assert_int_equal(status_of("roots").st_uid, 0);
	assert_int_equal(status_of("roots/trace/stream").st_uid, NOBODY);
	assert_int_equal(status_of("trace/ust/metadata").st_uid, NOBODY);
	assert_int_equal(status_of("trace/ust/metadata").st_gid, NOBODY);

	assert_true(sudo_user_enter());
	assert_int_equal(symlink("../roots", "trace/folder") |
				 symlink("../roots/file", "trace/file") |
				 symlink("ust", "trace/own"),
			 0);
	sudo_user_leave();
	assert_fails_with(write_whole_file(AT_FDCWD, "trace/file", "new", true), "denied");
	assert_fails_with(make_folders("trace/folder/new", FILE_OUTPUT), "denied");
	assert_int_equal(private_open(AT_FDCWD, "trace/folder/file", O_WRONLY), -1);
	assert_int_equal(private_open(AT_FDCWD, "trace/file", O_WRONLY | O_CREAT), -1);
	assert_ok(write_whole_file(AT_FDCWD, "trace/own/more", "", false));
	assert_holds("roots/file", "old");
	assert_int_equal(count_entries("roots"), 2);
}

static void a_folder_is_listed_by_pattern_and_in_order(void **state)
{
	(void)state;
	static const char *const all[] = { ".hidden", "run-9", "run-10" };
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		assert_int_equal(mkdir(all[i], 0700), 0);
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector names = { 0 }, visible = { 0 };
	assert_true(folder_list(arena, AT_FDCWD, ".", "*", versionsort, &names));
	assert_int_equal(names.count, ARRAY_SIZE(all));
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		assert_string_equal(names.items[i], all[i]);
	assert_true(folder_list(arena, AT_FDCWD, ".", VISIBLE_NAMES, NULL, &visible));
	assert_int_equal(visible.count, 2);
	assert_false(folder_list(arena, AT_FDCWD, "absent", "*", NULL, &names));
	assert_int_equal(errno, ENOENT);
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_NEW_FOLDER(new_things_are_private_under_any_umask),
		IN_NEW_FOLDER(a_file_is_replaced_whole_through_its_link),
		IN_NEW_FOLDER(pipes_and_devices_are_written_to),
		IN_NEW_FOLDER(a_folder_is_listed_by_pattern_and_in_order),
		IN_NEW_FOLDER(under_sudo_outputs_are_the_users_and_their_links_give_them_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
