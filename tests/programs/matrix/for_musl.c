/* With this, musl can load a libgomp that was built for glibc. */
#include <errno.h>

int pthread_attr_setaffinity_np(void)
{
    return ENOSYS;
}
