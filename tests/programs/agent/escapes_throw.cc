// The exception of escapes.c, which passes through its C frames and libgomp's.
extern "C" void throw_error()
{
    throw 1;
}

extern "C" void catch_error(void (*run)())
{
    try {
        run();
    } catch (int) {
    }
}
