/*
 * The headers of conda-forge's PostgreSQL 18 ask for this file, which glibc 2.26 merged into
 * locale.h.  This folder is searched last, so a system's own copy wins.
 */
#include <locale.h>
