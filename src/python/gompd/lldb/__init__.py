"""gompd inside LLDB: its process as a gompd.Target, and the commands."""
