// Preloaded, it sets the wall clock of Python and of obstore ahead by the seconds in the file $CLOCK_OFFSET.
// Ray's native code keeps the true time, since it hands the kernel deadlines by that clock.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    int failed = syscall(SYS_clock_gettime, clock, now);
    Dl_info caller;
    if (failed || clock != CLOCK_REALTIME || !dladdr(__builtin_return_address(0), &caller)) return failed;
    const char *name = basename(caller.dli_fname);
    if (strncmp(name, "python", 6) && strncmp(name, "libpython", 9) && !strstr(name, "obstore")) return 0;
    long seconds = 0;
    FILE *file = fopen(getenv("CLOCK_OFFSET"), "r");
    if (file && fscanf(file, "%ld", &seconds) == 1) now->tv_sec += seconds;
    if (file) fclose(file);
    return 0;
}
