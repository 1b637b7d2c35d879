"""Programs that record what omp_get_* tells them, and checks that gompd says the same.

    scene = SCENES["nested"]
    target = start(scene.build(), scene.name, env=scene.environment())
    truth = Truth(target.output, target.program)
    check_library(truth, LiveImage(truth, target.pid))
    check_library(truth, CoreImage(truth, target.gcore()))
    check_report(truth, report(target.pid))

Nothing here depends on the target's architecture or on its core's notes.
"""

from .client import Client
from .images import CoreImage, LiveImage
from .library_check import check_library
from .report_check import check_report
from .scenes import SCENES, SETTINGS
from .truth import Truth

__all__ = ["Client", "CoreImage", "LiveImage", "SCENES", "SETTINGS", "Truth", "check_library",
           "check_report"]
