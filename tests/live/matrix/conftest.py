"""The matrix runs the cases of the findings' tests too."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "findings"))
