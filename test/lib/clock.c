/*
 * Preloaded into a test's server: shifts the time of day by the seconds in $CLOCK_FILE.
 * libfaketime would leave the background workers of PostgreSQL 15 on the real time.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static struct timespec
shifted_now(void)
{
	int saved_errno = errno;
	const char *path = getenv("CLOCK_FILE");
	int file = path != NULL ? open(path, O_RDONLY) : -1;
	char shift[32] = {0};
	struct timespec now;

	if (file < 0 || read(file, shift, sizeof(shift) - 1) <= 0)
		abort();
	close(file);
	clock_gettime(CLOCK_REALTIME, &now);
	now.tv_sec += strtol(shift, NULL, 10);
	errno = saved_errno;
	return now;
}

int
gettimeofday(struct timeval *result, void *zone)
{
	struct timespec now = shifted_now();

	*result = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
	return 0;
}

time_t
time(time_t *result)
{
	time_t now = shifted_now().tv_sec;

	if (result != NULL)
		*result = now;
	return now;
}
