/*
 * xlocale.h
 *	  Stand-in for a header that glibc 2.26 removed.
 *
 * The headers of a PostgreSQL 18 that was built against an older glibc, as
 * conda-forge's is, still include it.  This folder is searched last.
 */
#include <locale.h>
