"""modprobe and apt-get: a module loads only once its package is installed."""

import os

from .call import Call, Failure, Rejected, parse, setting

PACKAGE = f"linux-modules-extra-{os.uname().release}"


def modprobe(call: Call, argv: list[str]) -> None:
    given = parse(argv, "all,a quiet,q verbose,v")
    if not given.words:
        raise Rejected("modprobe: ERROR: missing parameters. See -h.")
    if len(given.words) > 1 and "all" not in given.flags:
        raise Rejected(
            "modprobe: without -a, further names are parameters of the first module"
        )
    absent = [] if PACKAGE in call.state["packages"] else setting("MISSING_MODULES")
    missing = [module for module in given.words if module in absent or "all" in absent]
    call.state["modules"] = sorted({*call.state["modules"], *given.words} - {*missing})
    if missing:
        raise Failure(f"modprobe: FATAL: Module {missing[0]} not found")


def apt_get(call: Call, argv: list[str]) -> None:
    given = parse(argv, "yes,y,assume-yes quiet,q no-install-recommends option,o=")
    match given.words:
        case ["update"]:
            pass
        case ["install", *packages] if packages:
            if "yes" not in given.flags:
                raise Rejected("apt-get: without -y it may wait for an answer")
            if unknown := [package for package in packages if package != PACKAGE]:
                raise Rejected(f"E: Unable to locate package {unknown[0]}")
            call.state["packages"] = [PACKAGE]
        case _:
            raise Rejected(f"E: Invalid operation {' '.join(given.words)}")
