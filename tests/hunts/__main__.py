import sys

from tests.hunts.stored import NAMES, store

for name in NAMES:
    if not sys.argv[1:] or name.partition(".")[0] in sys.argv[1:]:
        store(name)
