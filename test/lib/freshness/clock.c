/*
 * Lets a test live through many nights.  A server that is started with this library
 * in LD_PRELOAD gets its time from here, and set_clock() moves it for all processes.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>

#include "datatype/timestamp.h"
#include "fmgr.h"

PG_MODULE_MAGIC;

static int64 unshared;
static int64 *microseconds_ahead = &unshared;

__attribute__((constructor)) static void
share_with_children(void)
{
	microseconds_ahead =
		mmap(NULL, sizeof(int64), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (microseconds_ahead == MAP_FAILED)
		abort();
}

static int64
real_microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * USECS_PER_SEC + now.tv_nsec / 1000;
}

int
gettimeofday(struct timeval *restrict time, void *restrict zone)
{
	int64 now = real_microseconds() + *microseconds_ahead;

	time->tv_sec = now / USECS_PER_SEC;
	time->tv_usec = now % USECS_PER_SEC;
	return 0;
}

PG_FUNCTION_INFO_V1(set_clock);
Datum
set_clock(PG_FUNCTION_ARGS)
{
	int64 epoch = (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * USECS_PER_DAY;

	*microseconds_ahead = PG_GETARG_INT64(0) + epoch - real_microseconds();
	PG_RETURN_VOID();
}
