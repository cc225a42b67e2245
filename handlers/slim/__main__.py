import sys
from pathlib import Path

from slim import imports, models

artifact = Path(sys.argv[1])
models.cut(artifact)
imports.cut(artifact)
