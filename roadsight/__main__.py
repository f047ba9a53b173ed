"""`python -m roadsight`."""

from roadsight.cli import main

if __name__ == '__main__':
    main()
