/* A server built with an older C library asks for this header. */
#include <locale.h>
