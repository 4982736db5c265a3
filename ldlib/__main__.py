"""Starting the `ldlib` command."""

import sys


def main() -> None:
    try:
        from ldlib.run.command import start

        start(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
