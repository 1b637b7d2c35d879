"""Looks at a call-heavy loop many times, and stops at the first wrong frame.

Usage: PYTHONPATH=tests python3 tests/live/python/soak.py LOOKS PYTHON...
"""

import sys
from contextlib import ExitStack

from harness import Target
from python_scenes import look_at_busy_loop


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for python in sys.argv[2:]:
        with ExitStack() as targets:
            stacks = look_at_busy_loop(
                lambda *args, **options: targets.enter_context(Target(*args, **options)),
                python, int(sys.argv[1]))
        print(f"{python}: {len(stacks)} looks, none wrong, {stacks.count([])} withheld, "
              f"{len(set(map(tuple, stacks)))} different stacks", flush=True)


if __name__ == "__main__":
    main()
