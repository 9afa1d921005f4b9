"""`python -m opvet`, and the `opvet` script."""

import importlib
import sys


def main() -> int:
    try:
        # This comes first, to refuse an unsupported PyTorch before its private modules are missed.
        importlib.import_module("opvet._engine")
        from opvet import _command_line
    except ImportError as error:
        if error.name not in ("opvet", "torch"):
            raise
        print(f"error: {error}", file=sys.stderr)
        return 2
    return _command_line.main()


if __name__ == "__main__":
    sys.exit(main())
