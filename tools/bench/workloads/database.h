/* What the SQLite workloads share. */
#include "common.h"
#include <sqlite3.h>

/* An in-memory database needs no operating system, only a registered name for one. */
static int no_randomness(sqlite3_vfs *vfs, int length, char *out) { memset(out, 0, length); return length; }
static sqlite3_vfs no_os = {.iVersion = 1, .mxPathname = 64, .zName = "none", .xRandomness = no_randomness};
int sqlite3_os_init(void) { return sqlite3_vfs_register(&no_os, 1); }
int sqlite3_os_end(void) { return SQLITE_OK; }

static int print_row(void *unused, int count, char **values, char **names) {
    for (int i = 0; i < count; i++) printf("%s%c", values[i], i + 1 < count ? '|' : '\n');
    return 0;
}
