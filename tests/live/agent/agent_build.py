"""Builds an agent by hand, for tests that need one unlike the build tree's."""

from harness import products, run


def build_agent(directory, *flags, sources=products.SOURCE / "src/agent"):
    agent = directory / "libgompd-agent.so"
    run("gcc", "-shared", "-fPIC", "-fvisibility=hidden", "-D_GNU_SOURCE", '-DGOMPD_LIBDIR=""',
        f"-I{products.INCLUDE}", f"-I{products.SOURCE}/src", *sources.glob("*.c"), *flags,
        f"-Wl,--version-script={sources}/agent.sym", "-ldl", "-pthread", "-o", agent)
    return agent
