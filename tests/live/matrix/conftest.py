"""The matrix runs the cases of the findings' and Python's tests too."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "findings"))
sys.path.append(str(Path(__file__).parent.parent / "job"))
sys.path.append(str(Path(__file__).parent.parent / "python"))
sys.path.append(str(Path(__file__).parent.parent / "profile"))
