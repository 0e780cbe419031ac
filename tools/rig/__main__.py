"""`python3 -m rig PROGRAM` prints the program's path. The install scripts ask this way."""

import sys

from . import programs
from .errors import RigError

try:
    print(programs.find(sys.argv[1]))
except RigError as error:
    sys.exit(f"error: {error}")
