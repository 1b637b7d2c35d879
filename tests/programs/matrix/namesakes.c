/* Variables of a program's own that are named like libgomp's. */
int default_lock = 7;
int atomic_lock = 7;
int wait_policy = 7;
unsigned long stacksize = 7;
