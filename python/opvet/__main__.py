import sys

from opvet._command_line import main

sys.exit(main())
