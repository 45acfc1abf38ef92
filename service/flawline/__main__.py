"""`python -m flawline`"""

from flawline.cli import main

main()
