"""Run inside GDB: writes what the extension calls say of the inferior to $DUMP, as JSON."""

import dataclasses
import enum
import json
import os

import gompd
import gompd.gdb


def plain(record):
    if record is None:
        return None
    return {name: value.name.lower() if isinstance(value, enum.Enum) else value
            for name, value in dataclasses.asdict(record).items()}


def if_available(get):
    try:
        return get()
    except gompd.Unavailable:
        return None


def dump_task(task):
    beneath, frames = task.scheduling(), if_available(task.frames)
    return dict(plain(task.info()),
                found_by_id=task.space.task(task.id) == task,
                standard_function=if_available(task.function),
                scheduling=beneath and beneath.id,
                frames=frames and [frame.address for frame in frames],
                dependences=[plain(dependence) for dependence in task.dependences()])


def dump_region(region):
    return dict(plain(region.info()),
                found_by_id=region.space.region(region.id) == region,
                members=[plain(member.info) for member in region.members()],
                running=[dump_task(task) for task in region.running_tasks()],
                pending=[dump_task(task) for task in region.pending_tasks()],
                first_pending=[task.id for task in region.pending_tasks(limit=1)])


def dump(space):
    return dict(threads=[dict(plain(thread.info()), loop=plain(thread.loop()),
                              wait=plain(thread.wait())) for thread in space.threads()],
                regions=[dump_region(region) for region in space.regions()],
                pools=[plain(pool) for pool in space.pools()],
                first_threads=[thread.id for thread in space.threads(limit=3)],
                first_regions=[region.id for region in space.regions(limit=3)])


def main():
    space = gompd.gdb.runtime()
    with space.frozen():
        frozen = dump(space)
    with open(os.environ["DUMP"], "w") as file:
        json.dump({"frozen": frozen, "thawed": dump(space)}, file)


main()
